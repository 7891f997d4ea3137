cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint32_t

from .buffer cimport Buffer, Span
from .commands cimport Waiter
from .histogram cimport Meters
from .outbox cimport Outbox, Sender

cdef struct Pending:
    PyObject* waiter  # owned; may be None
    int tag
    uint32_t tick


@cython.final
cdef class RedisLink(Sender):
    cdef public bint is_writable
    cdef public bint has_room
    cdef public object on_growth
    cdef readonly bint is_up

    cdef Outbox outbox
    cdef Meters meters
    cdef object transport
    cdef object closed
    cdef Buffer unsent
    cdef Buffer unread  # the start of a reply
    cdef Pending* pending  # a ring of MAX_REDIS_PENDING
    cdef int64_t sent
    cdef int64_t answered
    cdef list refused
    cdef uint32_t ticks
    cdef int admitted

    cdef int send(self, Span command, Waiter waiter, int tag) except -1
    cdef bint admit_visitor(self) except -1
    cdef int _push(self, Span command, Waiter waiter, int tag) except -1
    cdef int _write(self) except -1
    cdef int _deliver(self, object reply) except -1
