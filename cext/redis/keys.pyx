"""Redis keys by their kind, site and subject."""

cimport cython
from libc.string cimport memcpy

from ..base.visitor cimport VISITOR_BYTES

from .kinds import KeyKind

cdef enum:
    PREFIX_BYTES = 12

cdef const char* HEX = b"0123456789abcdef"
cdef char PROFILE_KEY = ord(KeyKind.PROFILE.value)
BUCKET_KEY = ord(KeyKind.BUCKET.value)
RESERVATION_KEY = ord(KeyKind.RESERVATION.value)
REQUEST_KEY = ord(KeyKind.REQUEST.value)
ARRIVALS_KEY = ord(KeyKind.ARRIVALS.value)
VERDICTS_KEY = ord(KeyKind.VERDICTS.value)
BUSY_VERDICTS_KEY = ord(KeyKind.BUSY_VERDICTS.value)
RELATIONS_KEY = ord(KeyKind.RELATIONS.value)
MACHINES_KEY = ord(KeyKind.MACHINES.value)
SPLITS_KEY = ord(KeyKind.SPLITS.value)


cdef inline void write_hex(uint8_t* target, uint64_t number, int size) noexcept:
    cdef int i
    for i in range(size):
        target[size - 1 - i] = HEX[number >> 4 * i & 15]


cdef inline Key key_prefix(char kind, uint32_t site, int rest) noexcept:
    cdef Key key
    key.text[0] = c"t"
    key.text[1] = kind
    key.text[2] = key.text[PREFIX_BYTES - 1] = c":"
    write_hex(&key.text[3], site, 8)
    key.size = PREFIX_BYTES + rest
    return key


cdef Key visitor_key(char kind, uint32_t site, const VisitorId* visitor) noexcept:
    cdef Key key = key_prefix(kind, site, VISITOR_BYTES)
    memcpy(&key.text[PREFIX_BYTES], visitor.text, VISITOR_BYTES)
    return key


cdef Key profile_key(uint32_t site, const VisitorId* visitor) noexcept:
    return visitor_key(PROFILE_KEY, site, visitor)


cdef Key hashed_key(char kind, uint32_t site, uint64_t value) noexcept:
    cdef Key key = key_prefix(kind, site, 16)
    write_hex(&key.text[PREFIX_BYTES], value, 16)
    return key


cdef bytes text_of_visitor(char kind, uint32_t site, str visitor_id):
    cdef bytes visitor = visitor_id.encode()
    if len(visitor) != VISITOR_BYTES:
        raise ValueError("a visitor ID is 20 letters and digits")
    cdef Key key = visitor_key(kind, site, <const VisitorId*><const char*>visitor)
    return key.text[:key.size]


def key_of_profile(uint32_t site, str visitor_id not None):
    return key_of_visitor(KeyKind.PROFILE, site, visitor_id)


def key_of_visitor(kind, uint32_t site, str visitor_id not None):
    return text_of_visitor(ord(kind.value), site, visitor_id)


def key_of_hash(kind, uint32_t site, uint64_t value):
    cdef Key key = hashed_key(ord(kind.value), site, value)
    return key.text[:key.size]


@cython.final
cdef class Keys:
    """A site's keys of one kind."""

    cdef char kind
    cdef uint32_t site

    def __init__(self, kind, uint32_t site):
        self.kind, self.site = ord(kind.value), site

    def of_visitor(self, str visitor_id not None):
        return text_of_visitor(self.kind, self.site, visitor_id)

    def of_digest(self, bytes digest not None):
        """Up to eight bytes, the highest first."""
        cdef uint64_t value = 0
        cdef uint8_t byte
        for byte in digest:
            value = value << 8 | byte
        cdef Key key = hashed_key(self.kind, self.site, value)
        return key.text[:key.size]
