cimport cython
from libc.stdint cimport int64_t

cdef enum Stage:
    DECRYPT, NORMALIZE, HASH, RESOLVE, SERIALIZE, STAGE_COUNT

# In the order of COUNTERS. The first four are the matches.
cdef enum Counter:
    DEGRADED = 4
    REPLAYED, BAD_REQUEST, RATE_LIMITED, UNAVAILABLE, INTERNAL_ERROR, REDIS_COMMANDS, REDIS_ERRORS, REDIS_DISCONNECTS
    COUNTER_COUNT

cdef enum:
    BINS = 24


@cython.final
cdef class Meters:
    cdef int64_t[::1] memory
    cdef int64_t* cells

    cdef void observe(self, int stage, int64_t duration_ns) noexcept
