"""How visitor IDs are spelt."""

from libc.string cimport memcpy

from ..base.visitor cimport VISITOR_BYTES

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
