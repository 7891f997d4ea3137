"""Receipts: how a profile knows a request that it has seen before.

Each token visit adds a receipt, which is a field with a name of its own, so visits that overlap cannot overwrite each
other's. Now and then a visit merges the receipts that it read into its own, and deletes just those. A merge forgets
old requests, and raises a floor: whatever the browser sealed before the floor counts as a replay. The request
that began a lineage needs no receipt, since the lineage's ID follows from it: see storages.pyx.

    name   `q`, two bytes of the lineage, and four of the request that wrote it
    value  the floor, then each request's time by the browser's clock and four bytes of it, the latest first
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy, memmove

from ..base.buffer cimport Cursor, Span, cursor_over, put, put_int, remaining, reserve, take_int
from ..base.limits cimport LINEAGE_REQUESTS, MAX_RECEIPTS, OVERTAKING_MS, PROFILE_LINEAGES
from ..redis.replies cimport string_at

cdef enum:
    NAME_BYTES = 7
    TIME_BYTES = 6
    STAMP_BYTES = 10
    SMALL_RECEIPT = 5  # requests that fit in 64 bytes
    # Receipts are merged once there are this many if the result is small, and otherwise once there are many.
    FEW_FIELDS = 4
    MANY_FIELDS = 8

# It points into the reply that the profile came in.
cdef struct Receipt:
    const uint8_t* name
    const uint8_t* stamps
    int size


cdef inline uint16_t tag_of(uint64_t lineage) noexcept:
    return lineage >> 8


cdef bint was_evicted(const Profile* profile, uint16_t tag) noexcept:
    """With a slot still free, a lineage that the profile lacks has only lost a race for one, and will be back."""
    cdef int slot
    for slot in range(PROFILE_LINEAGES):
        if not profile.lineages[slot].id or tag_of(profile.lineages[slot].id) == tag:
            return False
    return True


cdef inline int count(Buffer receipts) noexcept:
    return receipts.size // sizeof(Receipt)


cdef inline Stamp stamp_at(const Receipt* receipt, int i) noexcept:
    cdef Stamp stamp = Stamp(0, 0)
    memcpy(&stamp.client_ms, receipt.stamps + i * STAMP_BYTES, TIME_BYTES)
    memcpy(&stamp.random, receipt.stamps + i * STAMP_BYTES + TIME_BYTES, sizeof(uint32_t))
    return stamp


cdef inline bint is_later(Stamp one, Stamp other) noexcept:
    return one.client_ms > other.client_ms or one.client_ms == other.client_ms and one.random > other.random


cdef int insert(Buffer merged, Stamp stamp) except -1:
    """In its place, unless it is there. A merged receipt is in this order already, so most go at the end."""
    cdef int middle, low = 0, size = merged.size // sizeof(Stamp), high = size
    cdef Stamp* stamps = <Stamp*>merged.data
    if size and is_later(stamps[size - 1], stamp):
        low = size
    while low < high:
        middle = (low + high) // 2
        if is_later(stamps[middle], stamp):
            low = middle + 1
        else:
            high = middle
    if low < size and not is_later(stamp, stamps[low]):
        return 0
    reserve(merged, sizeof(Stamp))
    stamps = <Stamp*>merged.data
    memmove(&stamps[low + 1], &stamps[low], (size - low) * sizeof(Stamp))
    stamps[low] = stamp
    return 0


@cython.final
cdef class Receipts:
    """One lineage's, for the length of one step of one visit: `load`, `judge`, `add_to_hset`, `delete_spent`."""

    def __cinit__(self):
        self.own, self.spent, self.merged, self.value = Buffer(), Buffer(), Buffer(), Buffer()

    cdef int load(self, list pairs, const Profile* profile, uint64_t lineage) except -1:
        """`pairs` is the reply that `profile` was decoded from. The caller holds on to it."""
        cdef Receipt receipt
        cdef Cursor cursor
        cdef Span name
        cdef int64_t floor_ms
        cdef uint16_t tag
        cdef int i
        self.lineage_tag = tag_of(lineage)
        self.floor_ms = self.own.size = self.spent.size = 0
        for i in range(0, len(pairs), 2):
            name = string_at(pairs, i)
            if name.size != NAME_BYTES or name.data[0] != c"q":
                continue
            cursor = cursor_over(string_at(pairs, i + 1))
            floor_ms = take_int(&cursor, TIME_BYTES)
            receipt = Receipt(name.data, cursor.at, remaining(&cursor) // STAMP_BYTES)
            memcpy(&tag, name.data + 1, 2)
            if tag == self.lineage_tag:
                self.floor_ms = max(self.floor_ms, floor_ms)
                put(self.own, &receipt, sizeof(Receipt))
            elif was_evicted(profile, tag):
                put(self.spent, &receipt, sizeof(Receipt))
        return 0

    cdef Freshness judge(self, Stamp stamp) noexcept:
        cdef const Receipt* own = <const Receipt*>self.own.data
        cdef Stamp held
        cdef int i, j
        for i in range(count(self.own)):
            for j in range(own[i].size):
                held = stamp_at(&own[i], j)
                if held.client_ms < stamp.client_ms:  # and so are the rest
                    break
                if held.client_ms == stamp.client_ms and held.random == stamp.random:
                    return SEEN
        return OUTDATED if stamp.client_ms < self.floor_ms else FRESH

    cdef bint was_clock_set_back(self, int64_t sealed_ms, int64_t now_ms, int64_t first_seen_ms) noexcept:
        """A browser that has only its cookie has lost the time of its last request, so its times may start anew.

        An early time is then no sign of a copy if the later ones lie in the future, or if it predates the visitor.
        """
        cdef const Receipt* own = <const Receipt*>self.own.data
        cdef int64_t latest_ms = self.floor_ms
        cdef int i
        for i in range(count(self.own)):
            if own[i].size:
                latest_ms = max(latest_ms, stamp_at(&own[i], 0).client_ms)
        cdef bint is_early = sealed_ms < max(self.floor_ms, latest_ms - OVERTAKING_MS)
        return is_early and (latest_ms > now_ms + OVERTAKING_MS or sealed_ms < first_seen_ms)

    cdef int add_to_hset(self, Store store, Stamp stamp) except -1:
        """One field: this visit's receipt."""
        cdef uint8_t[NAME_BYTES] name
        self.merged.size = self.value.size = 0
        put(self.merged, &stamp, sizeof(Stamp))
        cdef int i, size = self._merge() if self._is_time_to_merge(stamp) else 1
        cdef const Stamp* stamps = <const Stamp*>self.merged.data
        put_int(self.value, self.floor_ms, TIME_BYTES)
        for i in range(size):
            put_int(self.value, stamps[i].client_ms, TIME_BYTES)
            put_int(self.value, stamps[i].random, 4)
        name[0] = c"q"
        memcpy(&name[1], &self.lineage_tag, 2)
        memcpy(&name[3], &stamp.random, 4)
        store.argument(name, NAME_BYTES)
        return store.argument(self.value.data, self.value.size)

    cdef int delete_spent(self, Store store, const Key* key) except -1:
        """After the HSET, so that at no moment is a request in neither."""
        cdef int i
        if not self.spent.size:
            return 0
        store.begin("HDEL", key, count(self.spent))
        for i in range(count(self.spent)):
            store.argument((<const Receipt*>self.spent.data)[i].name, NAME_BYTES)
        return store.write(None, 0)

    cdef bint _is_time_to_merge(self, Stamp stamp) noexcept:
        """Visits that overlap all read the same receipts. The more there are, the fewer of those visits merge them."""
        cdef const Receipt* own = <const Receipt*>self.own.data
        cdef unsigned fields = count(self.own)
        cdef int i, j, recent = 1
        if fields >= MANY_FIELDS:
            return stamp.random % fields < FEW_FIELDS
        for i in range(fields if fields >= FEW_FIELDS else 0):
            for j in range(min(own[i].size, SMALL_RECEIPT)):
                recent += stamp_at(&own[i], j).client_ms >= stamp.client_ms - OVERTAKING_MS
        return fields >= FEW_FIELDS and recent <= SMALL_RECEIPT

    cdef int _merge(self) except -1:
        """Returns how many of the merged requests are worth remembering."""
        cdef const Receipt* own = <const Receipt*>self.own.data
        cdef int i, j
        for i in range(count(self.own)):
            for j in range(own[i].size):
                insert(self.merged, stamp_at(&own[i], j))
        put(self.spent, own, self.own.size)
        cdef const Stamp* stamps = <const Stamp*>self.merged.data
        cdef int size = self.merged.size // sizeof(Stamp)
        for i in range(LINEAGE_REQUESTS, size):
            if i == MAX_RECEIPTS or stamps[0].client_ms - stamps[i].client_ms > OVERTAKING_MS:
                self.floor_ms = max(self.floor_ms, stamps[i].client_ms + 1)
                return i
        return size
