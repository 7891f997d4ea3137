cimport cython

from ..base.buffer cimport Span
from .names cimport NameTable

cdef enum Fit:
    UNKNOWN_FIT, FITS, MISFITS


@cython.final
cdef class Zones:
    cdef NameTable rows
    cdef bytes fits  # a row for each zone, with a Fit for each pair of letters

    cdef Fit fit(self, Span zone, Span country) noexcept
