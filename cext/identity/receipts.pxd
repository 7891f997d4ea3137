cimport cython
from libc.stdint cimport int64_t, uint16_t, uint64_t

from ..base.buffer cimport Buffer
from ..redis.commands cimport Store
from ..redis.keys cimport Key
from .profile cimport Profile, Stamp

cdef enum Freshness:
    FRESH
    SEEN
    OUTDATED  # sealed before requests that have been forgotten, so it may be one of them


@cython.final
cdef class Receipts:
    cdef uint16_t lineage_tag
    cdef int64_t floor_ms
    cdef Buffer own  # of Receipt: the lineage's
    cdef Buffer spent  # of Receipt: those to delete
    cdef Buffer merged  # of Stamp, the latest first
    cdef Buffer value

    cdef int load(self, list pairs, const Profile* profile, uint64_t lineage) except -1
    cdef Freshness judge(self, Stamp stamp) noexcept
    cdef bint was_clock_set_back(self, int64_t sealed_ms, int64_t now_ms, int64_t first_seen_ms) noexcept
    cdef int add_to_hset(self, Store store, Stamp stamp) except -1
    cdef int delete_spent(self, Store store, const Key* key) except -1
    cdef bint _is_time_to_merge(self, Stamp stamp) noexcept
    cdef int _merge(self) except -1
