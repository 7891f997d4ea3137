cimport cython
from libc.stdint cimport int64_t

from ..events.result cimport Result
from ..redis.commands cimport Waiter
from .profile cimport Profile
from .resolution cimport Resolution
from .search cimport Search
from .tallies cimport SiteTallies, Tallies
from .update cimport Visit


@cython.final
cdef class Audit(Waiter):
    cdef readonly object outcome  # None while it is under way; then whether it was counted
    cdef Tallies tallies  # owns the counted
    cdef SiteTallies* counted
    cdef Visit visit
    cdef int64_t stored_since_ms  # the earliest time at which the visit's storage is known to have existed
    cdef Search search
    cdef Profile own
    cdef int awaited  # of the visit's result and its profile

    cdef int settle(self, Result result) except -1
    cdef int _advance(self) except -1
    cdef int _count(self) except -1
    cdef void _hide_own(self) noexcept


cdef Audit start_audit(Resolution resolution, Tallies tallies)
