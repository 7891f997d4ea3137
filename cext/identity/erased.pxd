cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from ..base.visitor cimport VisitorId

cdef enum:
    SLOTS = 7

# One cache line. The seal covers the slots, the bucket's place, the table's size and its journal.
cdef struct Bucket:
    uint64_t[SLOTS] slots
    uint64_t seal


@cython.final
cdef class ErasedVisitors:
    cdef const uint8_t[::1] table
    cdef uint64_t salt, serial
    cdef object ask

    cdef bint holds(self, uint32_t site, const VisitorId* visitor) except -1
    cdef int _find(self, uint64_t wanted) noexcept
