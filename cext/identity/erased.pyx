"""The visitors whose IDs must never come back, in a hash table that all of a host's workers map.

The first bucket is a header, with a serial number that every write raises. A hash lies in its home bucket, or in the
next that had room. Every look-up checks the seals of what it reads, so damage can make it slow but never wrong.
"""

import os
from array import array

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset
from posix.unistd cimport pread, pwrite

from ..base.digest cimport hash_bytes
from ..base.mapped cimport catch_bus_errors, guard
from ..base.visitor cimport VISITOR_BYTES, VisitorId

from libc.errno cimport errno

cdef enum:
    FREE = 0
    VACATED = 1  # a search goes on past it

cdef enum:
    ABSENT, PRESENT, DOUBTFUL

BUCKET_BYTES = sizeof(Bucket)


@cython.final
cdef class ErasedVisitors:
    def __init__(self, ask=None):
        """`ask(site, visitor_id)` answers, or raises a Refusal, when the table cannot. Without it, none is erased."""
        self.table = None
        self.ask = ask

    def load(self, const uint8_t[::1] table, uint64_t salt, uint64_t serial):
        """The table counts only while it has this salt, and this serial or a later one."""
        catch_bus_errors()
        self.table = table if table is not None and <size_t>table.shape[0] >= 2 * sizeof(Bucket) else None
        self.salt, self.serial = salt, serial

    def has(self, uint32_t site, str visitor_id, int times=1):
        """`holds` for Python; `times` lets a benchmark see past the cost of the call."""
        cdef VisitorId visitor
        cdef bytes text = visitor_id.encode()
        cdef bint found = False
        if len(text) != VISITOR_BYTES:
            raise ValueError(f"a visitor ID has {VISITOR_BYTES} bytes")
        memcpy(visitor.text, <char*>text, VISITOR_BYTES)
        for step in reversed(range(times)):
            found = self.holds(site + step, &visitor)
        return found

    cdef bint holds(self, uint32_t site, const VisitorId* visitor) except -1:
        cdef int found = DOUBTFUL
        if self.table is not None:
            guard(&self.table[0], self.table.shape[0])
            found = self._find(_storable(hash_bytes(site, visitor.text, VISITOR_BYTES)))
            guard(NULL, 0)
        if found != DOUBTFUL:
            return found == PRESENT
        return self.ask is not None and self.ask(site, (<const char*>visitor.text)[:VISITOR_BYTES].decode("latin-1"))

    cdef int _find(self, uint64_t wanted) noexcept:
        cdef const Bucket* table = <const Bucket*>&self.table[0]
        cdef uint64_t buckets = self.table.shape[0] // sizeof(Bucket), place = _home(wanted, buckets)
        cdef Bucket bucket
        if table[0].slots[0] < self.serial:
            return DOUBTFUL
        for _ in range(buckets):
            bucket = table[place]  # a copy, since another process may be writing it
            if bucket.seal != _seal(&bucket, self.salt, buckets, place):
                break
            if _slot_of(&bucket, wanted) < SLOTS:
                return PRESENT
            if bucket.slots[SLOTS - 1] == FREE:
                return ABSENT
            place = _next(place, buckets)
        return DOUBTFUL


def header(uint64_t salt, uint64_t buckets, uint64_t serial):
    cdef Bucket bucket
    memset(&bucket, 0, sizeof(Bucket))
    bucket.slots[0], bucket.slots[1] = serial, salt
    bucket.seal = _seal(&bucket, salt, buckets, 0)
    return (<char*>&bucket)[:sizeof(Bucket)]


def build(const uint64_t[::1] hashes, uint64_t salt, uint64_t buckets, uint64_t serial):
    """A table, the number of distinct hashes in it, and their XOR."""
    if buckets < 2 or <uint64_t>hashes.shape[0] >= (buckets - 1) * SLOTS:
        raise ValueError("too few buckets")
    cdef bytearray data = bytearray(buckets * sizeof(Bucket))
    cdef Bucket* table = <Bucket*><char*>data
    cdef uint64_t wanted, place, count = 0, digest = 0
    for index in range(hashes.shape[0]):
        wanted = _storable(hashes[index])
        place = _home(wanted, buckets)
        while _slot_of(&table[place], wanted) == SLOTS and table[place].slots[SLOTS - 1] != FREE:
            place = _next(place, buckets)
        if _slot_of(&table[place], wanted) == SLOTS:
            table[place].slots[_slot_of(&table[place], FREE)] = wanted
            count, digest = count + 1, digest ^ wanted
    for place in range(1, buckets):
        table[place].seal = _seal(&table[place], salt, buckets, place)
    data[:sizeof(Bucket)] = header(salt, buckets, serial)
    return data, count, digest


def unpack(bytes data):
    """A table's hashes and their XOR; None if any of it is damaged."""
    cdef const Bucket* table = <const Bucket*><char*>data
    cdef uint64_t place, buckets = len(data) // sizeof(Bucket), count = 0, digest = 0
    if buckets < 2 or len(data) % sizeof(Bucket):
        return None
    for place in range(buckets):
        if table[place].seal != _seal(&table[place], table[0].slots[1], buckets, place):
            return None
        for slot in range(SLOTS if place else 0):
            count += table[place].slots[slot] > VACATED
    hashes = array("Q", [0]) * count
    cdef uint64_t[::1] found = hashes
    for place in range(1, buckets):
        for slot in range(SLOTS):
            if table[place].slots[slot] > VACATED:
                count -= 1
                found[count] = table[place].slots[slot]
                digest ^= found[count]
    return hashes, digest


def amend(int descriptor, uint64_t salt, uint64_t buckets, const uint64_t[::1] hashes, bint is_adding):
    """Adds or removes hashes in a table's file. Returns how many changed and their XOR; None if it met damage."""
    cdef Bucket bucket
    cdef uint64_t wanted, place, count = 0, digest = 0
    for index in range(hashes.shape[0]):
        wanted = _storable(hashes[index])
        place = _home(wanted, buckets)
        for _ in range(buckets):
            if pread(descriptor, &bucket, sizeof(Bucket), place * sizeof(Bucket)) != sizeof(Bucket):
                return None
            if bucket.seal != _seal(&bucket, salt, buckets, place):
                return None
            if _slot_of(&bucket, wanted) < SLOTS or bucket.slots[SLOTS - 1] == FREE:
                break
            place = _next(place, buckets)
        else:
            return None
        if is_adding == (_slot_of(&bucket, wanted) < SLOTS):
            continue
        bucket.slots[_slot_of(&bucket, FREE if is_adding else wanted)] = wanted if is_adding else VACATED
        bucket.seal = _seal(&bucket, salt, buckets, place)
        if pwrite(descriptor, &bucket, sizeof(Bucket), place * sizeof(Bucket)) != sizeof(Bucket):
            raise OSError(errno, os.strerror(errno))
        count, digest = count + 1, digest ^ wanted
    return count, digest


cdef inline uint64_t _storable(uint64_t hashed) noexcept:
    return hashed if hashed > VACATED else VACATED + 1


cdef inline uint64_t _home(uint64_t wanted, uint64_t buckets) noexcept:
    return 1 + ((wanted >> 32) * (buckets - 1) >> 32)


cdef inline uint64_t _next(uint64_t place, uint64_t buckets) noexcept:
    return place + 1 if place + 1 < buckets else 1


cdef inline int _slot_of(const Bucket* bucket, uint64_t wanted) noexcept:
    """SLOTS if there is none."""
    cdef int slot = 0
    while slot < SLOTS and bucket.slots[slot] != wanted:
        slot += 1
    return slot


cdef inline uint64_t _seal(const Bucket* bucket, uint64_t salt, uint64_t buckets, uint64_t place) noexcept:
    return hash_bytes(salt ^ (buckets << 32) ^ place, <const uint8_t*>bucket.slots, sizeof(bucket.slots)) | 1
