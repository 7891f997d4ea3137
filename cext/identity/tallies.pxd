cimport cython
from libc.stdint cimport int64_t, uint32_t

from ..signals.fields cimport DEVICE_CLASSES

cdef enum:
    ABSENCE_BINS = 4
    OTHER_THRESHOLDS = 6

# What the two searches of an audit can come to.
cdef enum Outcome:
    FOUND, MISTOOK, LINKED, LINKED_STRANGER, OUTCOMES

cdef struct AuditResult:
    int device_class
    int64_t absence_ms
    bint has_other  # with the visitor hidden, there was still a candidate
    bint is_stranger  # and the best one is known to be another device
    double[<int>OUTCOMES] probability  # the highest threshold at which each would happen; 0 at none

cdef struct Tally:
    int64_t visits, others, strangers
    int64_t[OTHER_THRESHOLDS + 1][<int>OUTCOMES] outcomes  # at the site's threshold, then at the others

cdef struct SiteTallies:
    int64_t site  # its ID plus one; 0 while this place is free
    int64_t begun  # those that failed, or whose token did not decide, are in no tally
    double threshold
    Tally[<int>DEVICE_CLASSES][ABSENCE_BINS] tallies


@cython.final
cdef class Tallies:
    cdef int64_t[::1] memory
    cdef SiteTallies* sites

    cdef SiteTallies* of_site(self, uint32_t site, double threshold) noexcept


cdef void count(SiteTallies* counted, const AuditResult* found) noexcept
