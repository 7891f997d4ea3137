cimport cython
from libc.stdint cimport int64_t

from ..base.outbox cimport Outbox, Sender


# A turn's time is up once it has passed both.
cdef struct Budget:
    int requests
    int64_t time_ns

cdef struct Tally:
    int64_t began_ns
    int requests, shed, shed_tokens


@cython.final
cdef class Shedder(Sender):
    cdef Outbox outbox
    cdef Tally turn, window
    cdef Budget budget  # of this turn
    cdef bint is_shedding, is_shedding_tokens

    cdef bint admits(self, bint is_first_contact, int64_t now_ns, int in_flight) except -1
    cdef bint is_behind(self) except -1
    cdef int _begin_turn(self, int64_t now_ns) except -1
