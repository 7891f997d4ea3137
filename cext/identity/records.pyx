"""Lists of visitors, each a Redis string of records of one size, the latest last. Buckets and machines are such lists.

A list whose count is not the number of its records begins with a record of its own: 15 bytes of 255, the time at which
its expiry was last pushed back, and the difference.

records.lua can make any change. Two common ones are plain commands, which cost Redis a fifth as much: the first record
of a list, and one more for a list that is full and busy.
"""

cimport cython
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from ..base.buffer cimport Span, span_of
from ..base.visitor cimport VISITOR_BYTES
from .ids cimport character_of

from ..redis.commands import load_script

cdef enum:
    RENEWED_EVERY_S = 3600  # a list lasts this much longer than its records, so that an APPEND needs no EXPIRE
    TRIMMED_EVERY = 8  # appended records
    BUSY_UNLISTED = 16  # an APPEND doubles the string's memory, so it is for the few lists that are this far past full

cdef packed struct Count:
    Head head
    int32_t unlisted

cdef bytes EDIT = load_script("tracio._core.identity", "records.lua")
cdef Span NO_BYTES = span_of(b"")


cdef inline int digit_of(uint8_t character) noexcept:
    return character - (c"0" if character < c"A" else c"A" - 10 if character < c"a" else c"a" - 36)


cdef PackedId pack_id(const VisitorId* visitor) noexcept:
    """Six bits for each character."""
    cdef PackedId packed
    cdef uint32_t bits
    cdef int i, j
    for i in range(VISITOR_BYTES // 4):
        bits = 0
        for j in range(4):
            bits |= (digit_of(visitor.text[4 * i + j]) & 63) << 6 * j
        memcpy(&packed.octets[3 * i], &bits, 3)
    return packed


cdef void fill_head(Head* head, const VisitorId* visitor, int64_t now_ms) noexcept:
    head.visitor, head.time_s = pack_id(visitor), now_ms // 1000


cdef VisitorId unpack_id(const PackedId* packed) noexcept:
    cdef VisitorId visitor
    cdef uint32_t bits = 0
    cdef int i, j
    for i in range(VISITOR_BYTES // 4):
        memcpy(&bits, &packed.octets[3 * i], 3)
        for j in range(4):
            visitor.text[4 * i + j] = character_of(bits >> 6 * j & 63)
    return visitor


cdef Records decode_records(object reply, const Layout* layout, int64_t now_ms) except *:
    """They point into the reply."""
    if reply is None:
        return Records(NULL, 0, 0, NOTHING)
    if type(reply) is not bytes:
        raise TypeError("Redis's reply is not a string")
    cdef Span text = span_of(<bytes>reply)
    cdef int size = text.size // layout.size
    cdef const Count* count = <const Count*>text.data
    if not size or count.head.visitor.octets[0] != 255:
        return Records(text.data, size, size, UNKNOWN)
    cdef bint is_renewed = now_ms // 1000 - count.head.time_s < RENEWED_EVERY_S
    return Records(
        text.data + layout.size, size - 1, size - 1 + <int64_t>max(count.unlisted, 0),
        BUSY_AND_RENEWED if is_renewed and count.unlisted >= BUSY_UNLISTED else UNKNOWN,
    )


cdef int edit(
    Store store, const Key* key, const Layout* layout, Span added, Span removed, int count_change, int64_t lifetime_s
) except -1:
    store.begin_script(EDIT, key, 8)
    store.integer(layout.size)
    store.integer(layout.kept)
    store.integer(layout.pinned)
    store.integer(lifetime_s + RENEWED_EVERY_S)
    store.word("-1" if count_change < 0 else "1" if count_change else "0")
    store.argument(removed.data, removed.size)
    store.argument(added.data, added.size)
    return store.word("")


@cython.final
@cython.no_gc
cdef class Addition(Waiter):
    """A plain command, and the script after it if the list was not as the visit had found it, or is due a trim."""

    cdef Store store
    cdef Key key
    cdef const Layout* layout
    cdef bytes record
    cdef int64_t lifetime_s
    cdef Waiter waiter

    cdef int on_reply(self, int tag, object reply) except -1:
        cdef int64_t size = reply // self.layout.size if type(reply) is int else 0
        cdef bint is_long = size > self.layout.kept + self.layout.pinned // 2 + TRIMMED_EVERY
        if reply is None or size == 1 or is_long and size % TRIMMED_EVERY == 0:
            edit(self.store, &self.key, self.layout, span_of(self.record), NO_BYTES, reply is None, self.lifetime_s)
            return self.store.write(self.waiter, tag)
        return 0 if self.waiter is None else self.waiter.on_reply(tag, reply)


cdef int add_record(
    Store store, const Key* key, const Layout* layout, const void* record, int64_t lifetime_s, Found found,
    int count_change, Waiter waiter,
) except -1:
    """It replaces the visitor's earlier one. `waiter`, if there is one, gets one reply."""
    if found == UNKNOWN or count_change != 1 or store.is_moving:
        edit(store, key, layout, Span(<const uint8_t*>record, layout.size), NO_BYTES, count_change, lifetime_s)
        return store.write(waiter, 0)
    cdef Addition addition = Addition.__new__(Addition)
    addition.store, addition.key, addition.layout, addition.waiter = store, key[0], layout, waiter
    addition.record, addition.lifetime_s = (<const char*>record)[:layout.size], lifetime_s
    if found == NOTHING:
        store.begin("SET", key, 4)
        store.argument(record, layout.size)
        store.word("NX")
        store.word("EX")
        store.integer(lifetime_s + RENEWED_EVERY_S)
    else:
        store.begin("APPEND", key, 1)
        store.argument(record, layout.size)
    return store.write(addition, 0)


cdef int remove_record(
    Store store, const Key* key, const Layout* layout, const VisitorId* visitor, int count_change
) except -1:
    cdef PackedId packed = pack_id(visitor)
    edit(store, key, layout, NO_BYTES, Span(&packed.octets[0], PACKED_BYTES), count_change, 0)
    return store.write(None, 0)


cdef int merge_records(client, bytes key, const Layout* layout, bytes earlier, int64_t ttl_ms) except -1:
    """Puts another node's copy before this one's. `client` is redis-py's."""
    client.eval(EDIT, 1, key, layout.size, layout.kept, layout.pinned, ttl_ms // 1000 + 1, 0, b"", b"", earlier)
    return 0


cdef int erase_record(client, bytes key, const Layout* layout, str visitor_id) except -1:
    cdef bytes visitor = visitor_id.encode().ljust(VISITOR_BYTES)
    cdef PackedId packed = pack_id(<const VisitorId*><const char*>visitor)
    client.eval(EDIT, 1, key, layout.size, layout.kept, layout.pinned, 0, -1, packed.octets[:PACKED_BYTES], b"", b"")
    return 0
