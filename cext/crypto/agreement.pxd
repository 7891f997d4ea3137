cimport cython

from ..base.buffer cimport Span
from .aead cimport CipherKey
from .openssl cimport BIGNUM


@cython.final
cdef class AgreementKey:
    cdef BIGNUM* scalar
    cdef bytes point

    cdef CipherKey agree(self, bytes site_key, Span client_point) except *
