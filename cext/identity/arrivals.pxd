from libc.stdint cimport uint8_t

from ..redis.keys cimport Key
from .site cimport Site
from .update cimport Visit


cdef Key arrivals_key(Site site, const Visit* visit) noexcept
cdef int build_arrival(Site site, const Visit* visit, bint is_first) except -1
cdef uint8_t bursts_in(object reply, const Visit* visit) except? 255
