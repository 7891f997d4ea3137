from libc.stdint cimport int64_t, uint8_t, uint32_t

from ..base.visitor cimport VisitorId
from ..redis.commands cimport Store, Waiter
from ..redis.keys cimport Key

cdef enum:
    PACKED_BYTES = 15

cdef packed struct PackedId:
    uint8_t[PACKED_BYTES] octets

# How every record begins.
cdef packed struct Head:
    PackedId visitor
    uint32_t time_s

cdef struct Layout:
    int size  # of a record
    int kept  # the latest
    int pinned  # older ones that stay too, if the byte after their head is 1. A list with none has no count either.

# What a visit has just found under a list's key.
cdef enum Found:
    UNKNOWN, NOTHING, BUSY_AND_RENEWED

cdef struct Records:
    const uint8_t* first
    int size
    int64_t count
    Found found

cdef void fill_head(Head* head, const VisitorId* visitor, int64_t now_ms) noexcept
cdef VisitorId unpack_id(const PackedId* packed) noexcept
cdef Records decode_records(object reply, const Layout* layout, int64_t now_ms) except *
cdef int add_record(
    Store store, const Key* key, const Layout* layout, const void* record, int64_t lifetime_s, Found found,
    int count_change, Waiter waiter,
) except -1
cdef int remove_record(
    Store store, const Key* key, const Layout* layout, const VisitorId* visitor, int count_change
) except -1
cdef int merge_records(client, bytes key, const Layout* layout, bytes earlier, int64_t ttl_ms) except -1
cdef int erase_record(client, bytes key, const Layout* layout, str visitor_id) except -1
