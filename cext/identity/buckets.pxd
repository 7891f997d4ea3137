from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from ..signals.hashing cimport Traits
from .profile cimport Profile
from .records cimport Head, Layout, Records

cdef enum:
    NESTED = 3  # indexes of which each divides the buckets of the one before

cdef packed struct Entry:
    Head head
    uint8_t is_pinned
    uint16_t setup, exact  # part of those buckets' hashes
    uint32_t sketch

cdef Layout BUCKET
cdef int[NESTED] NESTING

cdef int level_of(int index) noexcept
cdef bint can_pin(const Records* bucket) noexcept
cdef bint has_entry_in(const Profile* profile, int index, uint64_t bucket) noexcept
cdef Entry entry_of(const Profile* profile, int index, int64_t now_ms) noexcept
cdef uint32_t sketch_of(const Traits* traits) noexcept
cdef int differences(uint32_t sketch, uint32_t other) noexcept
