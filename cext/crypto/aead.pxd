from libc.stdint cimport uint8_t

from ..base.buffer cimport Span

cdef enum:
    KEY_BYTES = 32
    NONCE_BYTES = 12
    TAG_BYTES = 16

cdef struct CipherKey:
    uint8_t[KEY_BYTES] octets

cdef bint unseal(const CipherKey* key, const uint8_t* nonce, Span associated, Span sealed, uint8_t* plain) except -1
cdef int seal(const CipherKey* key, const uint8_t* nonce, Span associated, Span plain, uint8_t* sealed) except -1


cdef inline const CipherKey* as_key(bytes octets) except NULL:
    if len(octets) != KEY_BYTES:
        raise ValueError("a key is 32 bytes")
    return <const CipherKey*><const char*>octets
