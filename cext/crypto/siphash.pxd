cimport cython
from libc.stdint cimport uint64_t


@cython.final
cdef class SipHash:
    cdef void* context
    cdef bytes key

    cdef uint64_t of(self, const void* data, Py_ssize_t size) except? 0
