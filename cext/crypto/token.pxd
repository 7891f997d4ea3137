cimport cython
from libc.stdint cimport int64_t, uint16_t, uint32_t

from ..base.buffer cimport Buffer, Cursor, Span
from ..base.visitor cimport Identity
from .aead cimport CipherKey

cdef enum:
    HARDWARE_MARKS = 8

cdef struct Token:
    uint32_t key_id
    uint32_t site
    Identity identity
    int64_t issued_ms
    uint16_t[HARDWARE_MARKS] hardware
    CipherKey key


@cython.final
cdef class Keyring:
    cdef uint32_t current
    cdef dict token_keys
    cdef dict agreement_keys

    cdef int agree(self, uint32_t key_id, bytes site_key, Span client_point, CipherKey* key) except -1
    cdef bint open_token(self, Span sealed, uint32_t site, int64_t now_ms, Token* token) except -1
    cdef int seal_token(self, const Token* token, Buffer out) except -1


cdef str token_fault(Span sealed)
cdef int put_identity(Buffer out, const Identity* identity) except -1
cdef Identity take_identity(Cursor* cursor) noexcept
