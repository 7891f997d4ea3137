from libc.stdint cimport uint8_t

from .site cimport Site
from .update cimport Visit


cdef int build_arrival(Site site, const Visit* visit) except -1
cdef uint8_t bursts_in(object reply, const Visit* visit) except? 255
