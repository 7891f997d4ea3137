"""How visitor IDs are spelt."""

from libc.string cimport memcpy

from ..base.visitor cimport VISITOR_BYTES

cdef const char* HEX = b"0123456789abcdef"
cdef const char* ALPHABET = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


cdef uint8_t character_of(uint8_t byte) noexcept:
    return ALPHABET[byte % 62]


cdef VisitorId derived_visitor(EventIds ids, const VisitorId* former, uint64_t lineage) except *:
    """Keyed by the site. Nothing else that the key signs has this length."""
    cdef uint8_t[VISITOR_BYTES + 9] message
    cdef VisitorId visitor
    cdef int i
    memcpy(message, former.text, VISITOR_BYTES)
    memcpy(&message[VISITOR_BYTES], &lineage, 8)
    for i in range(VISITOR_BYTES):
        message[VISITOR_BYTES + 8] = i
        visitor.text[i] = ALPHABET[ids.sign.of(message, sizeof(message)) % 62]
    return visitor


cdef VisitorId journal_key(const char* prefix, uint64_t hashed) noexcept:
    """Four characters and the hash. It has the size of an ID, so the table of erased IDs holds it too."""
    cdef VisitorId key
    cdef int i
    memcpy(key.text, prefix, 4)
    for i in range(16):
        key.text[4 + i] = HEX[hashed >> 4 * i & 15]
    return key
