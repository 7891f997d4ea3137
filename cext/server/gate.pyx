"""Turns requests away when a worker is short of CPU.

A turn of the event loop reads every socket that is ready, and a request takes three turns or more. So the length of a
turn is the queue, and bounding it bounds the wait. What arrives after a turn's time is up gets a 503, which costs a
fraction of an answer. First contacts cost most and can least be told from a flood, so their time is up sooner.
"""

cimport cython

from ..base.system cimport monotonic_ns

cdef enum:
    MS = 1_000_000
    FIRST_CONTACT_WORK = 4
    # At ease, a burst is served whole. Both bounds must be passed, so a stall of the process alone sheds nothing.
    BURST_WORK = 512
    BURST_NS = 40 * MS
    # Once it sheds, and until it has not for a while, turns are kept short.
    SHEDDING_WORK = 64
    SHEDDING_TURN_NS = 12 * MS
    SHEDDING_LASTS_NS = 250 * MS


@cython.final
cdef class Gate(Sender):
    def __init__(self, Outbox outbox not None):
        self.outbox = outbox

    cdef bint admits(self, bint is_first_contact, int64_t now_ns) except -1:
        cdef bint is_shedding = now_ns - self.shed_ns < SHEDDING_LASTS_NS
        cdef int64_t allowed_ns = (SHEDDING_TURN_NS if is_shedding else BURST_NS) >> is_first_contact
        cdef bint is_admitted = (
            self._turn_ns(now_ns) < allowed_ns or self.work < (SHEDDING_WORK if is_shedding else BURST_WORK)
        )
        if is_first_contact and now_ns - self.shed_token_ns < SHEDDING_LASTS_NS:
            return False
        if is_admitted:
            self.work += FIRST_CONTACT_WORK if is_first_contact else 1
            return True
        self.shed_ns = now_ns
        if not is_first_contact:
            self.shed_token_ns = now_ns
        return False

    cdef bint is_behind(self) except -1:
        """Whether this turn has already taken as long as a burst may."""
        return self._turn_ns(monotonic_ns()) >= BURST_NS

    cdef int64_t _turn_ns(self, int64_t now_ns) except -1:
        if not self.is_queued:
            self.turn_began_ns, self.work = now_ns, 0
            self.outbox.enqueue(self, False)
        return now_ns - self.turn_began_ns

    cdef int flush(self) except -1:
        """The outbox takes this off its queue as the turn ends, which is all that is needed."""
        return 0
