cimport cython
from libc.stdint cimport uint32_t

from ..base.address cimport Address
from .steps cimport Search, Steps


@cython.final
cdef class Ranges:
    cdef bytes data
    cdef Steps ipv6, ipv4, asns

    cdef bint holds(self, const Address* address, uint32_t asn) noexcept
    cdef bint covers(self, const Search* search, uint32_t asn) noexcept
    cdef bint is_hit(self, const Search* search, uint32_t asn) noexcept
