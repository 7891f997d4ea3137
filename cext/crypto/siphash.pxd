cimport cython
from libc.stdint cimport uint64_t

from .openssl cimport EVP_MAC_CTX


@cython.final
cdef class SipHash:
    cdef EVP_MAC_CTX* context
    cdef bytes key

    cdef uint64_t of(self, const void* data, Py_ssize_t size) except? 0
