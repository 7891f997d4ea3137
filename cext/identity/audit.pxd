cimport cython
from libc.stdint cimport int64_t

from ..base.visitor cimport Identity
from ..events.result cimport Result
from ..redis.commands cimport Waiter
from ..signals.hashing cimport Hashes
from .profile cimport Profile
from .resolve cimport Resolution
from .search cimport Search
from .site cimport Site
from .tallies cimport SiteTallies, Tallies


@cython.final
cdef class Audit(Waiter):
    cdef readonly object outcome  # None while it is under way; then whether it was counted
    cdef Site site
    cdef Tallies tallies  # owns the counted
    cdef SiteTallies* counted
    cdef Hashes hashes
    cdef Identity identity
    cdef int64_t now_ms
    cdef int64_t stored_since_ms  # the earliest time at which the visit's storage is known to have existed
    cdef Search search  # None until the buckets have been read
    cdef list replies
    cdef object own_reply
    cdef Profile own
    cdef int awaited

    cdef int settle(self, Result result) except -1
    cdef int _expect(self) except -1
    cdef int _advance(self) except -1
    cdef int _read_candidates(self) except -1
    cdef int _count(self) except -1
    cdef void _hide_own(self) noexcept


cdef Audit start_audit(Resolution resolution, Tallies tallies)
