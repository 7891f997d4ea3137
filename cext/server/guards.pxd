cimport cython
from libc.stdint cimport int64_t, uint64_t

from ..base.address cimport Address


@cython.final
cdef class RateLimiter:
    cdef int64_t[::1] due_ns
    cdef int64_t interval_ns
    cdef uint64_t seed

    cdef int admit(self, const Address* address, int64_t now_ns) except -1


@cython.final
cdef class RecentRequests:
    cdef uint64_t[::1] slots

    cdef void expect(self, uint64_t request) noexcept
    cdef bint is_repeat(self, uint64_t request) noexcept
    cdef inline uint64_t* _slot(self, uint64_t request) noexcept
