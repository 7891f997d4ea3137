"""Fixed-size tables that all of a host's workers share through mapped memory."""

cimport cython
from libc.stdint cimport int64_t, uint64_t

from ..base.address cimport Address, hash_subscriber

from ..base.errors import Refusal

cdef extern from *:
    uint64_t exchange "__sync_lock_test_and_set"(uint64_t* target, uint64_t value)
    void prefetch "__builtin_prefetch"(const void* address)

cdef int64_t MINUTE_NS = 60_000_000_000


@cython.final
cdef class RateLimiter:
    """A leaky bucket per subscriber that holds a minute's visits.

    An address has two slots and is judged by the emptier, so sharing one slot with a flooder costs nothing.
    Workers race on a slot without a lock, which at worst lets a few extra visits through.
    """

    def __init__(self, int64_t[::1] slots, int64_t per_minute, uint64_t seed):
        self.due_ns = slots
        self.interval_ns = MINUTE_NS // per_minute if per_minute else 0
        self.seed = seed

    cdef int admit(self, const Address* address, int64_t now_ns) except -1:
        cdef uint64_t subscriber = hash_subscriber(self.seed, address), size = self.due_ns.shape[0]
        cdef int64_t* first = &self.due_ns[(subscriber & 0xFFFFFFFFULL) % size]
        cdef int64_t* second = &self.due_ns[(subscriber >> 32) % size]
        cdef int64_t due_ns = max(min(first[0], second[0]), now_ns) + self.interval_ns
        if due_ns - now_ns > MINUTE_NS:
            wait_s = (due_ns - now_ns - MINUTE_NS) // 1_000_000_000 + 1
            message = "too many visits without a token from this address"
            raise Refusal(429, "too_many_requests", message, {"Retry-After": wait_s})
        first[0] = max(first[0], due_ns)
        second[0] = max(second[0], due_ns)
        return 0


@cython.final
cdef class RecentRequests:
    """Catches a copy that arrives together with its original, before Redis has recorded either."""

    def __init__(self, uint64_t[::1] slots):
        self.slots = slots

    cdef void expect(self, uint64_t request) noexcept:
        """Its slot starts on the way to the cache."""
        prefetch(self._slot(request))

    cdef bint is_repeat(self, uint64_t request) noexcept:
        return exchange(self._slot(request), request) == request

    cdef inline uint64_t* _slot(self, uint64_t request) noexcept:
        """The lowest bit of `request` is always set, so it takes no part in choosing the slot."""
        return &self.slots[(request >> 1) % <uint64_t>self.slots.shape[0]]
