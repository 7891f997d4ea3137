cimport cython

from .aead cimport CipherKey
from .buffer cimport Span


@cython.final
cdef class AgreementKey:
    cdef void* scalar
    cdef bytes point

    cdef CipherKey agree(self, bytes site_key, Span client_point) except *
