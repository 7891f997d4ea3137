cimport cython

from ..base.buffer cimport Span
from .records cimport Record
from .steps cimport Search, Steps


@cython.final
cdef class Networks:
    cdef Span mapping, records
    cdef Steps ipv6, ipv4

    cdef Span locate(self, const Search* search) noexcept
    cdef bint read(self, Span stored, Record* record) noexcept
