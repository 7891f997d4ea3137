from libc.stdint cimport int64_t, uint64_t

from ..base.visitor cimport Identity
from ..signals.hashing cimport INDEXES, Hashes
from .profile cimport Profile, Stamp
from .records cimport Found
from .site cimport Site

cdef struct Visit:
    Hashes hashes
    int64_t now_ms
    Stamp stamp
    # What a search has just found
    Found[<int>INDEXES] buckets
    int pinnable  # a bit per index whose bucket can pin another visitor
    Found machines
    bint has_census

# What `update_profile` did to a profile, for the caller to write.
cdef struct Update:
    int parts
    bint is_new  # Redis lacked the profile
    bint renew  # its expiry, and its buckets', is due to be pushed back
    bint has_moved  # to an address that the profile did not have
    int written  # a bit per index whose bucket gets an entry
    int entered  # those in which the visitor is new
    uint64_t[<int>INDEXES] left  # the bucket of each index that must no longer list it, or 0

cdef int64_t lifetime_s(Site site) noexcept
cdef Update update_profile(
    Site site, Profile* profile, const Visit* visit, const Identity* identity, bint by_token
) noexcept
