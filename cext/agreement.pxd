cimport cython

from .buffer cimport Span


@cython.final
cdef class AgreementKey:
    cdef void* scalar
    cdef bytes point

    cdef bytes agree(self, bytes site_key, Span client_point)
