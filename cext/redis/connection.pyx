# cython: always_allow_keywords=False
"""One pipelined connection to Redis. Its owner opens it, logs in and watches its health."""

cimport cython
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stdlib cimport calloc, free

from ..base.buffer cimport put, span_of
from ..base.limits cimport MAX_REDIS_PENDING, MAX_REDIS_REPLY_BYTES, REDIS_DEADLINE_MS, REDIS_TICK_MS
from ..base.meters cimport REDIS_COMMANDS, REDIS_DISCONNECTS, REDIS_ERRORS
from .replies cimport is_error

import hiredis

cdef enum:
    VISITORS_PER_MEMORY_CHECK = 64
    EARLY_WRITE_BYTES = 6144  # in a long turn, Redis starts on these instead of idling until the turn ends

cdef object UNFINISHED = object()  # hiredis's own sign, False, could be a reply
cdef object DOWN = ConnectionError("the Redis node is not connected")
cdef object BUSY = ConnectionError("too many commands are waiting for the Redis node")


cdef class FutureWaiter(Waiter):
    cdef object future

    cdef int on_reply(self, int tag, object reply) except -1:
        if not self.future.done():
            self.future.set_result(reply)
        return 0


@cython.final
cdef class RedisConnection(Sender):
    """An asyncio protocol that outlives its connections. Between them, every command fails at once."""

    def __cinit__(self, Outbox outbox not None, Meters meters not None):
        self.outbox = outbox
        self.meters = meters
        self.unsent = Buffer()
        self.refused = []
        self.has_room = True
        self.pending = <Pending*>calloc(MAX_REDIS_PENDING, sizeof(Pending))
        if self.pending == NULL:
            raise MemoryError

    def __dealloc__(self):
        while self.answered < self.sent:
            Py_DECREF(<object>self.pending[self.answered % MAX_REDIS_PENDING].waiter)
            self.answered += 1
        free(self.pending)

    cdef int send(self, Span command, Waiter waiter, int tag) except -1:
        if self.is_up and self.sent - self.answered < MAX_REDIS_PENDING:
            return self._push(command, waiter, tag)
        self.meters.cells[<int>REDIS_ERRORS] += 1
        if waiter is not None:
            self.refused.append((waiter, tag, BUSY if self.is_up else DOWN))
            self.outbox.enqueue(self, True)
        return 0

    cdef bint admit_visitor(self) except -1:
        """A flood can fill a small node between two health checks, so growth brings the next one forward."""
        self.admitted += 1
        if self.admitted % VISITORS_PER_MEMORY_CHECK == 0 and self.on_growth is not None:
            self.on_growth()
        return self.has_room

    cdef int _push(self, Span command, Waiter waiter, int tag) except -1:
        put(self.unsent, command.data, command.size)
        Py_INCREF(waiter)
        self.pending[self.sent % MAX_REDIS_PENDING] = Pending(<PyObject*>waiter, tag, self.ticks)
        self.sent += 1
        self.meters.cells[<int>REDIS_COMMANDS] += 1
        if self.unsent.size >= EARLY_WRITE_BYTES:
            self._write()
        return 0 if self.is_queued else self.outbox.enqueue(self, True)

    cdef int _write(self) except -1:
        if self.unsent.size and self.transport is not None and not self.transport.is_closing():
            self.transport.write(self.unsent.drain())
        return 0

    cdef int flush(self) except -1:
        self._write()
        while self.refused:
            refused, self.refused = self.refused, []
            for waiter, tag, error in refused:
                (<Waiter>waiter).on_reply(tag, error)
        return 0

    cdef int _deliver(self, object reply) except -1:
        cdef Pending oldest = self.pending[self.answered % MAX_REDIS_PENDING]
        cdef Waiter waiter = <Waiter>oldest.waiter
        Py_DECREF(waiter)
        self.answered += 1
        if is_error(reply) and not str(reply).startswith(("MOVED ", "ASK ", "NOSCRIPT")):  # these are sent again
            self.meters.cells[<int>REDIS_ERRORS] += 1
            if str(reply).startswith(("OOM", "READONLY", "MISCONF", "NOREPLICAS")):
                self.is_writable = False
        return 0 if waiter is None else waiter.on_reply(oldest.tag, reply)

    def call(self, *arguments):
        """A future of the reply, which may be an exception object. It works before `open`, for logging in."""
        cdef FutureWaiter waiter = FutureWaiter()
        waiter.future = self.outbox.loop.create_future()
        if self.transport is None or self.sent - self.answered == MAX_REDIS_PENDING:
            waiter.future.set_result(DOWN)
        else:
            self._push(span_of(hiredis.pack_command(arguments)), waiter, 0)
        return waiter.future

    def open(self):
        """Lets requests use the connection."""
        self.is_up = self.transport is not None

    def drop(self):
        """Ends the connection. Returns a future that is done once every waiter has been told."""
        self.is_up = False
        if self.transport is not None:
            self.transport.abort()
        return self.closed

    def tick(self):
        """Call every REDIS_TICK_MS. Counting ticks, not time, keeps a pause of this process from blaming Redis.

        Replies come in order, so a late one cannot be skipped: the next request would get another visitor's profile.
        """
        self.ticks += 1
        cdef uint32_t waited = self.ticks - self.pending[self.answered % MAX_REDIS_PENDING].tick
        if self.answered < self.sent and waited * REDIS_TICK_MS >= REDIS_DEADLINE_MS:
            self.drop()

    def connection_made(self, transport):
        reader = hiredis.Reader(notEnoughData=UNFINISHED)  # a new one, as a protocol error ends a reader for good
        self.feed, self.next_reply = reader.feed, reader.gets
        self.transport = transport
        self.closed = self.outbox.loop.create_future()

    def data_received(self, bytes data not None):
        """An exception here, such as a protocol error, makes the transport close the connection."""
        self.feed(data)
        self.unread_bytes += len(data)
        while (reply := self.next_reply()) is not UNFINISHED:
            if self.answered == self.sent:
                raise ConnectionError(f"Redis said, unasked: {reply}")
            self.unread_bytes = 0
            self._deliver(reply)
        if self.unread_bytes > MAX_REDIS_REPLY_BYTES:
            raise hiredis.ProtocolError(f"Redis's reply is over the limit of {MAX_REDIS_REPLY_BYTES} bytes")

    def eof_received(self):
        return False

    def pause_writing(self):
        """MAX_REDIS_PENDING and the deadline already bound what can pile up."""

    def resume_writing(self):
        pass

    def connection_lost(self, error):
        self.is_up = False
        self.transport = None
        self.unsent.size = self.unread_bytes = 0
        self.meters.cells[<int>REDIS_DISCONNECTS] += 1
        while self.answered < self.sent:
            self._deliver(DOWN)
        if not self.closed.done():
            self.closed.set_result(None)
