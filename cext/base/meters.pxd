cimport cython
from libc.stdint cimport int64_t, uint64_t

from .address cimport Address

cdef enum Stage:
    DECRYPT, NORMALIZE, HASH, RESOLVE, SERIALIZE, STAGE_COUNT

# In the order of COUNTERS. The first four are the matches.
cdef enum Counter:
    DEGRADED = 4
    REPLAYED, BAD_REQUEST, RATE_LIMITED, UNAVAILABLE, INTERNAL_ERROR, REDIS_COMMANDS, REDIS_ERRORS, REDIS_DISCONNECTS
    SHED, COUNTER_COUNT

cdef enum:
    BINS = 24
    SAMPLES = 128

# One of the latest visits.
cdef struct Sample:
    Address address
    int64_t time_ms
    uint64_t lineage


@cython.final
cdef class Meters:
    cdef int64_t[::1] memory
    cdef int64_t* cells
    cdef int64_t* findings
    cdef Sample* samples
    cdef unsigned sampled

    cdef void observe(self, int stage, int64_t duration_ns) noexcept
    cdef void count_findings(self, uint64_t found) noexcept
    cdef void sample(self, const Address* address, int64_t time_ms, uint64_t lineage) noexcept
