cimport cython
from libc.stdint cimport uint32_t, uint64_t

from ..base.visitor cimport VisitorId


@cython.final
cdef class ErasedVisitors:
    cdef const uint64_t[::1] hashes

    cdef bint holds(self, uint32_t site, const VisitorId* visitor) noexcept
