cimport cython
from libc.stdint cimport uint32_t

from ..base.address cimport Address
from ..base.buffer cimport Span


@cython.final
cdef class Ranges:
    cdef bytes data
    cdef Span ipv6, ipv4, asns

    cdef bint holds(self, const Address* address, uint32_t asn) noexcept
