cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint32_t

from ..base.buffer cimport Buffer, Span
from ..base.meters cimport Meters
from ..base.outbox cimport Outbox, Sender
from .commands cimport Waiter

cdef struct Pending:
    PyObject* waiter  # owned; may be None
    int tag
    uint32_t tick


@cython.final
cdef class RedisConnection(Sender):
    cdef public bint is_writable
    cdef public bint has_room
    cdef public object on_growth
    cdef readonly bint is_up

    cdef Outbox outbox
    cdef Meters meters
    cdef object transport
    cdef object closed
    cdef Buffer unsent
    cdef object feed, next_reply  # the methods of this connection's hiredis.Reader
    cdef Py_ssize_t unread_bytes  # fed since the last whole reply
    cdef Pending* pending  # a circular buffer of MAX_REDIS_PENDING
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
