cimport cython
from libc.stdint cimport uint8_t

from .buffer cimport Span

cdef enum:
    KEY_BYTES = 32
    NONCE_BYTES = 12
    TAG_BYTES = 16


@cython.final
cdef class Cipher:
    cdef object gcm

    cdef bint open(self, const uint8_t* nonce, Span associated, Span sealed, uint8_t* plain) except -1
    cdef int seal(self, const uint8_t* nonce, Span associated, Span plain, uint8_t* sealed) except -1


cdef Cipher cipher_for(const uint8_t* key)
