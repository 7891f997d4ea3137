"""Receipts: how a profile knows a request that it has seen before.

Each token visit adds a receipt, which is a field with a name of its own, so visits that overlap cannot overwrite each
other's. Now and then a visit merges the receipts that it read into its own, and deletes just those. A merge forgets
old requests, and raises a floor: whatever the browser sealed before the floor counts as a replay. The request
that began a lineage needs no receipt, since the lineage's ID follows from it: see storages.pyx.

    name   `q`, two bytes of the lineage, and four of the request that wrote it
    value  the floor, then each request's time by the browser's clock and four bytes of it
"""

cimport cython
from libc.stdint cimport uint8_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy

from ..base.buffer cimport Cursor, Span, cursor_over, put, put_int, remaining, take_int
from ..base.limits cimport LINEAGE_REQUESTS, MAX_RECEIPTS, OVERTAKING_MS, PROFILE_LINEAGES
from ..redis.replies cimport string_at
from .profile cimport Lineage, find_lineage

cdef enum:
    NAME_BYTES = 7
    TIME_BYTES = 6
    SMALL_RECEIPT = 5  # requests that fit in 64 bytes
    # Receipts are merged once there are this many if the result is small, and otherwise once there are many.
    FEW_FIELDS = 4
    MANY_FIELDS = 8


cdef inline uint16_t tag_of(uint64_t lineage) noexcept:
    return lineage >> 8


cdef bint was_evicted(const Profile* profile, uint16_t tag) noexcept:
    """With a slot still free, a lineage that the profile lacks has only lost a race for one, and will be back."""
    cdef int slot
    for slot in range(PROFILE_LINEAGES):
        if not profile.lineages[slot].id or tag_of(profile.lineages[slot].id) == tag:
            return False
    return True


cdef inline int count(Buffer stamps) noexcept:
    return stamps.size // sizeof(Stamp)


cdef int by_lateness(const void* first, const void* second) noexcept nogil:
    cdef const Stamp* a = <const Stamp*>first
    cdef const Stamp* b = <const Stamp*>second
    if a.client_ms != b.client_ms:
        return -1 if a.client_ms > b.client_ms else 1
    return (a.random > b.random) - (a.random < b.random)


@cython.final
cdef class Receipts:
    """One lineage's, for the length of one step of one visit: `load`, `judge`, `add_to_hset`, `delete_spent`."""

    def __cinit__(self):
        self.stamps, self.value, self.fields, self.spent = Buffer(), Buffer(), [], []

    cdef int load(self, list pairs, const Profile* profile, uint64_t lineage) except -1:
        """`pairs` is the reply that `profile` was decoded from."""
        cdef const Lineage* stored = find_lineage(profile, lineage)
        cdef Cursor cursor
        cdef Span name
        cdef Stamp stamp
        cdef uint16_t tag
        cdef int i
        self.lineage_tag, self.stamps.size = tag_of(lineage), 0
        self.floor_ms = 0 if stored == NULL else stored.floor_ms
        del self.fields[:], self.spent[:]
        for i in range(0, len(pairs), 2):
            name = string_at(pairs, i)
            if name.size != NAME_BYTES or name.data[0] != c"q":
                continue
            memcpy(&tag, name.data + 1, 2)
            if tag != self.lineage_tag:
                if was_evicted(profile, tag):
                    self.spent.append(pairs[i])
                continue
            self.fields.append(pairs[i])
            cursor = cursor_over(string_at(pairs, i + 1))
            self.floor_ms = max(self.floor_ms, <int64_t>take_int(&cursor, TIME_BYTES))
            while remaining(&cursor):
                stamp.client_ms = take_int(&cursor, TIME_BYTES)
                stamp.random = take_int(&cursor, 4)
                put(self.stamps, &stamp, sizeof(Stamp))
        return 0

    cdef Freshness judge(self, Stamp stamp) noexcept:
        return SEEN if self._holds(stamp) else OUTDATED if stamp.client_ms < self.floor_ms else FRESH

    cdef bint was_clock_set_back(self, int64_t sealed_ms, int64_t now_ms, int64_t first_seen_ms) noexcept:
        """A browser that has only its cookie has lost the time of its last request, so its times may start anew.

        An early time is then no sign of a copy if the later ones lie in the future, or if it predates the visitor.
        """
        cdef int64_t latest_ms = self._latest_ms()
        cdef bint is_early = sealed_ms < max(self.floor_ms, latest_ms - OVERTAKING_MS)
        return is_early and (latest_ms > now_ms + OVERTAKING_MS or sealed_ms < first_seen_ms)

    cdef int64_t _latest_ms(self) noexcept:
        cdef const Stamp* stamps = <const Stamp*>self.stamps.data
        cdef int64_t latest = self.floor_ms
        cdef int i
        for i in range(count(self.stamps)):
            latest = max(latest, stamps[i].client_ms)
        return latest

    cdef int add_to_hset(self, Store store, Stamp stamp) except -1:
        """One field: this visit's receipt."""
        cdef uint8_t[NAME_BYTES] name
        cdef int i, first = count(self.stamps)
        put(self.stamps, &stamp, sizeof(Stamp))
        cdef const Stamp* stamps = <const Stamp*>self.stamps.data
        cdef int end = count(self.stamps)
        if self._is_time_to_merge(stamp):
            first, end = 0, self._keep_latest()
            self.spent += self.fields
        self.value.size = 0
        put_int(self.value, self.floor_ms, TIME_BYTES)
        for i in range(first, end):
            put_int(self.value, stamps[i].client_ms, TIME_BYTES)
            put_int(self.value, stamps[i].random, 4)
        name[0] = c"q"
        memcpy(&name[1], &self.lineage_tag, 2)
        memcpy(&name[3], &stamp.random, 4)
        store.argument(name, NAME_BYTES)
        return store.argument(self.value.data, self.value.size)

    cdef int delete_spent(self, Store store, const Key* key) except -1:
        """After the HSET, so that at no moment is a request in neither."""
        if not self.spent:
            return 0
        store.begin("HDEL", key, len(self.spent))
        for name in self.spent:
            store.argument(<const char*><bytes>name, NAME_BYTES)
        return store.write(None, 0)

    cdef bint _holds(self, Stamp stamp) noexcept:
        cdef const Stamp* stamps = <const Stamp*>self.stamps.data
        cdef int i
        for i in range(count(self.stamps)):
            if stamps[i].random == stamp.random and stamps[i].client_ms == stamp.client_ms:
                return True
        return False

    cdef bint _is_time_to_merge(self, Stamp stamp) noexcept:
        """Visits that overlap all read the same receipts. The more there are, the fewer of those visits merge them."""
        cdef const Stamp* stamps = <const Stamp*>self.stamps.data
        cdef int i, recent = 0
        cdef unsigned fields = len(self.fields)
        if fields >= MANY_FIELDS:
            return stamp.random % fields < FEW_FIELDS
        for i in range(count(self.stamps) if fields >= FEW_FIELDS else 0):
            recent += stamps[i].client_ms >= stamp.client_ms - OVERTAKING_MS
        return 0 < recent <= SMALL_RECEIPT

    cdef int _keep_latest(self) noexcept:
        """Moves the requests worth remembering to the front, each once, and returns their number."""
        cdef Stamp* stamps = <Stamp*>self.stamps.data
        cdef int i, kept = 1
        qsort(stamps, count(self.stamps), sizeof(Stamp), by_lateness)
        for i in range(1, count(self.stamps)):
            if by_lateness(&stamps[i], &stamps[kept - 1]) == 0:
                continue
            is_old = stamps[0].client_ms - stamps[i].client_ms > OVERTAKING_MS
            if kept == MAX_RECEIPTS or is_old and kept >= LINEAGE_REQUESTS:
                self.floor_ms = max(self.floor_ms, stamps[i].client_ms + 1)
                break
            stamps[kept] = stamps[i]
            kept += 1
        return kept
