from libc.stdint cimport int64_t, uint64_t

from ..base.visitor cimport Identity
from ..signals.hashing cimport Hashes
from .profile cimport Profile, Stamp
from .site cimport Site

cdef struct Visit:
    Hashes hashes
    int64_t now_ms
    Stamp stamp
    int roomy  # a bit per index whose bucket was just read and is far from full

# What `learn` did to a profile, for the caller to write.
cdef struct Lesson:
    int fields
    bint renew

cdef bint is_replay(const Profile* profile, uint64_t lineage, Stamp stamp) noexcept
cdef int64_t lifetime_s(Site site) noexcept
cdef Lesson learn(Site site, Profile* profile, const Visit* visit, const Identity* identity, bint by_token) except *
