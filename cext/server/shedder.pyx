"""Refuses requests when a worker is short of CPU.

A turn of the event loop reads every socket that is ready, and a request takes three turns or more. So the length of a
turn is the queue, and bounding it bounds the wait. What arrives after a turn's time is up gets a 503, which costs a
fraction of an answer. First contacts cost most and can least be told from a flood, so their time is up sooner.
"""

cimport cython

from ..base.limits cimport MAX_IN_FLIGHT
from ..base.system cimport monotonic_ns

cdef enum:
    MS = 1_000_000
    CALM_REQUESTS = 64  # in a turn
    WINDOW_NS = 100 * MS
    STALE_NS = 500 * MS  # a window or a turn that began this long ago was followed by a lull
    NOTABLE_SHARE = 50  # shedding goes on while more than one request in so many was shed in the last window
    SHEDDING_IN_FLIGHT = 512

# Overload builds up over several turns. One long turn out of calm is a burst, or follows a stall, and is served.
cdef Budget AFTER_CALM = Budget(1024, 100 * MS)
cdef Budget BUSY = Budget(256, 16 * MS)
cdef Budget SHEDDING = Budget(32, 4 * MS)


@cython.final
cdef class Shedder(Sender):
    def __init__(self, Outbox outbox not None):
        self.outbox = outbox

    cdef bint admits(self, bint is_first_contact, int64_t now_ns, int in_flight) except -1:
        if not self.is_queued:
            self._begin_turn(now_ns)
        self.turn.requests += 1
        self.window.requests += 1
        cdef bint is_late = (
            self.turn.requests > self.budget.requests
            and now_ns - self.turn.began_ns > self.budget.time_ns >> is_first_contact
        )
        cdef bint is_full = in_flight >= (SHEDDING_IN_FLIGHT >> is_first_contact if self.is_shedding else MAX_IN_FLIGHT)
        if not (is_late or is_full or is_first_contact and self.is_shedding_tokens):
            return True
        self.is_shedding |= is_late
        self.window.shed += 1
        self.window.shed_tokens += not is_first_contact
        return False

    cdef bint is_behind(self) except -1:
        """Whether this turn has already taken as long as any may."""
        cdef int64_t now_ns = monotonic_ns()
        if not self.is_queued:
            self._begin_turn(now_ns)
        return now_ns - self.turn.began_ns > AFTER_CALM.time_ns

    cdef int _begin_turn(self, int64_t now_ns) except -1:
        cdef int64_t window_ns = now_ns - self.window.began_ns
        if window_ns > WINDOW_NS:
            self.is_shedding &= window_ns < STALE_NS and self.window.shed * NOTABLE_SHARE > self.window.requests
            self.is_shedding_tokens = self.window.shed_tokens * NOTABLE_SHARE > self.window.requests
            self.is_shedding_tokens &= self.is_shedding
            self.window = Tally(now_ns, 0, 0, 0)
        cdef bint was_busy = self.turn.requests > CALM_REQUESTS and now_ns - self.turn.began_ns < STALE_NS
        self.budget = SHEDDING if self.is_shedding else BUSY if was_busy else AFTER_CALM
        self.turn = Tally(now_ns, 0, 0, 0)
        return self.outbox.enqueue(self, False)

    cdef int flush(self) except -1:
        """The outbox takes this off its queue as the turn ends, which is all that is needed."""
        return 0
