cimport cython
from libc.stdint cimport int64_t

from ..base.outbox cimport Outbox, Sender


@cython.final
cdef class Gate(Sender):
    cdef Outbox outbox
    cdef int64_t turn_began_ns
    cdef int work  # admitted in this turn, in token visits
    cdef int64_t shed_ns  # when a request was last turned away
    cdef int64_t shed_token_ns

    cdef bint admits(self, bint is_first_contact, int64_t now_ns) except -1
    cdef bint is_behind(self) except -1
    cdef int64_t _turn_ns(self, int64_t now_ns) except -1
