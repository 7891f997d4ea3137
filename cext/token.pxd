cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from .aead cimport CipherKey
from .buffer cimport Buffer, Cursor, Span

cdef enum:
    VISITOR_BYTES = 20
    HARDWARE_MARKS = 8
    CERTAIN = 10000  # confidences are kept in parts of this

cdef struct VisitorId:
    uint8_t[VISITOR_BYTES] text

# Stored in tokens and events.
cdef enum Match:
    NEW_MATCH = 1, TOKEN_MATCH, HARDWARE_MATCH, SOFTWARE_MATCH

# One browser storage's hold on a visitor ID. It survives every reissue of the token.
cdef struct Identity:
    VisitorId visitor
    int64_t first_seen_ms
    uint64_t lineage
    uint16_t confidence  # of the link that joined this storage to the visitor
    Match joined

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
