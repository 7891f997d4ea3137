from libc.stdint cimport uint8_t, uint32_t, uint64_t

from ..base.visitor cimport VisitorId

cdef struct Key:
    uint8_t[32] text
    int size

cdef char BUCKET_KEY, RESERVATION_KEY, REQUEST_KEY, ARRIVALS_KEY, VERDICTS_KEY  # the letters of kinds.py
cdef char BUSY_VERDICTS_KEY, RELATIONS_KEY, MACHINES_KEY, SPLITS_KEY

cdef Key visitor_key(char kind, uint32_t site, const VisitorId* visitor) noexcept
cdef Key profile_key(uint32_t site, const VisitorId* visitor) noexcept
cdef Key hashed_key(char kind, uint32_t site, uint64_t value) noexcept
