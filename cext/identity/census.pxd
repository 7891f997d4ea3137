from libc.stdint cimport int64_t, uint32_t

from ..redis.commands cimport Store
from ..redis.keys cimport Key

cdef struct Census:
    int64_t population
    int64_t since_ms

cdef Key census_key(uint32_t site) noexcept
cdef Census decode_census(object reply) except *
cdef int add_to_census(Store store, uint32_t site, int64_t now_ms, int64_t lifetime_s, bint is_found) except -1
