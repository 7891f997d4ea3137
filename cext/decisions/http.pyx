"""HTTP on the admin port: whole requests within limits, answered in their order. httptools has no limits of its own."""

cimport cython
from libc.math cimport INFINITY

from ..base.buffer cimport Buffer, put_bytes, put_decimal, put_text
from ..base.limits cimport MAX_BODY_BYTES, MAX_HEAD_BYTES, REQUEST_TIMEOUT_S
from ..base.outbox cimport Outbox, Sender
from ..base.system cimport monotonic_ns

import asyncio
from email.utils import formatdate
from http import HTTPStatus

import httptools
import msgspec

from ..base.errors import Refusal, too_large, unavailable
from ..redis.rounds import Driver

MAX_CONNECTIONS = 1024
MAX_BUFFERED_BYTES = 128 << 20  # of all the bodies that are arriving

cdef enum:
    WRITE_TIMEOUT_S = 60  # for a client that does not read

cdef Buffer response = Buffer()


cdef inline double now_s() noexcept:
    return monotonic_ns() / 1e9


cdef object invalid(str fault="the request is not valid HTTP"):
    return Refusal(400, "request_cannot_be_parsed", fault)


@cython.final
cdef class Request:
    def __cinit__(self):
        self.target, self.headers, self.body = b"", [], b""


@cython.final
cdef class Listener(Sender):
    """Makes the connections, and ends those that take too long.

    Once a turn of the event loop has read all its requests, `handler.begin_turn()` is called, and then for each the
    coroutine `handler.handle(connection, request)`. That gives a body for a 200, a Refusal, or None if it has written
    the response itself.
    """

    cdef object handler
    cdef Outbox outbox
    cdef double idle_timeout_s
    cdef Py_ssize_t max_form_bytes
    cdef list starting  # connections, each with its request
    cdef bytes date
    cdef readonly set connections
    cdef readonly Py_ssize_t buffered_bytes
    cdef public bint is_draining

    def __init__(self, handler, Outbox outbox not None, double idle_timeout_s, Py_ssize_t max_form_bytes):
        self.handler, self.outbox = handler, outbox
        self.idle_timeout_s, self.max_form_bytes = idle_timeout_s, max_form_bytes
        self.starting, self.connections = [], set()
        self.tick()

    def __call__(self):
        return Connection(self)

    def tick(self):
        cdef Connection each
        self.date = b"date: %s\r\n" % formatdate(usegmt=True).encode()
        for each in list(self.connections):
            if each.deadline < now_s() or self.is_draining and each.is_idle:
                each.time_out()

    cdef bint make_room(self) except -1:
        """Closes the connection that has been idle longest, if there are too many."""
        cdef Connection each, oldest = None
        for each in self.connections if len(self.connections) >= MAX_CONNECTIONS else ():
            if each.is_idle and (oldest is None or each.deadline < oldest.deadline):
                oldest = each
        if oldest is not None:
            oldest.transport.abort()
            self.connections.discard(oldest)
        return len(self.connections) < MAX_CONNECTIONS

    cdef int flush(self) except -1:
        starting, self.starting = self.starting, []
        try:
            self.handler.begin_turn()
        finally:
            for connection, request in starting:
                Driver(self.handler.handle(connection, request), connection.take_answer).step()
        return 0


@cython.final
cdef class Connection(Sender):
    cdef readonly object transport
    cdef Listener listener
    cdef object parser
    cdef double deadline
    cdef Request arriving
    cdef list waiting  # requests, and perhaps a last Refusal
    cdef object answer
    cdef object writable  # a future, while the client is behind
    cdef Py_ssize_t loose_bytes  # received since a body last grew or a request ended: a head, or trailers
    cdef bint is_idle  # between two requests
    cdef bint is_busy  # with a request
    cdef bint is_reading  # False after the last request that will be answered
    cdef bint is_paused, keep_alive

    def __init__(self, Listener listener not None):
        self.listener, self.parser, self.waiting = listener, httptools.HttpRequestParser(self), []
        self.deadline = now_s() + REQUEST_TIMEOUT_S
        self.is_reading = self.keep_alive = True

    def connection_made(self, transport):
        self.transport = transport
        has_room = self.listener.make_room()
        self.listener.connections.add(self)
        if not has_room:
            self.refuse(unavailable("too many connections"))

    def connection_lost(self, error):
        self.listener.connections.discard(self)
        self.stop_reading()
        self.waiting.clear()
        self.parser = None  # they hold each other
        self.resume_writing()

    def eof_received(self):
        """A client that has only stopped sending still gets its answers."""
        self.stop_reading()
        return self.is_busy or len(self.waiting) > 0

    def data_received(self, bytes data not None):
        cdef bytes piece
        cdef Py_ssize_t room
        while data and self.is_reading:
            room = MAX_HEAD_BYTES + 1 - self.loose_bytes
            piece, data = (data, b"") if len(data) <= room else (data[:room], data[room:])
            self.loose_bytes += len(piece)
            try:
                self.parser.feed_data(piece)
            except httptools.HttpParserUpgrade as offer:
                data = self.decline_upgrade() + piece[offer.args[0]:] + data
            except httptools.HttpParserCallbackError:
                raise
            except httptools.HttpParserError:
                self.refuse(invalid())
            if self.loose_bytes > MAX_HEAD_BYTES:
                self.refuse(invalid("the request's head is too long"))

    def on_message_begin(self):
        if self.is_reading:
            self.arriving, self.is_idle = Request.__new__(Request), False
            if not self.is_busy:
                self.deadline = now_s() + REQUEST_TIMEOUT_S

    def on_url(self, bytes piece):
        if self.arriving is not None:
            self.arriving.target += piece

    def on_header(self, bytes name, bytes value):
        cdef Request request = self.arriving
        if request is None or request.method is not None:  # a trailer must not pass for a header
            return
        name = name.lower()
        request.headers.append((name, value))
        if name == b"authorization" and request.authorization is None:
            request.authorization = value
        elif name == b"idempotency-key" and request.idempotency_key is None:
            request.idempotency_key = value
        elif name == b"expect":
            request.expects_continue = value == b"100-continue"
        elif name == b"connection" or name == b"proxy-connection":
            request.names_connection = True

    def on_headers_complete(self):
        cdef Request request = self.arriving
        if request is None:
            return
        request.method, self.loose_bytes = self.parser.get_method(), 0
        # Asking for the version formats a string. Only 1.1 keeps a connection alive without saying so.
        request.keep_alive = self.parser.should_keep_alive() and (
            not request.names_connection or self.parser.get_http_version() == "1.1"
        )
        if request.method == b"CONNECT":
            self.refuse(invalid())
        elif request.expects_continue and not self.is_busy:
            self.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def on_body(self, bytes piece):
        cdef Request request = self.arriving
        if request is None:
            return
        self.loose_bytes = 0
        self.listener.buffered_bytes += len(piece)
        if request.body and type(request.body) is bytes:
            request.body = bytearray(request.body)
        request.body += piece
        if len(request.body) > MAX_BODY_BYTES:
            limit = MAX_BODY_BYTES if request.target.startswith(b"/v4/") else self.listener.max_form_bytes
            if len(request.body) > limit:
                self.refuse(too_large("the body", limit))
            elif self.listener.buffered_bytes > MAX_BUFFERED_BYTES:
                self.refuse(unavailable("too many large requests are arriving"))

    def on_message_complete(self):
        cdef Request request = self.arriving
        self.loose_bytes = 0
        if request is not None and not self.parser.should_upgrade():
            self.arriving, self.is_reading = None, request.keep_alive
            self.listener.buffered_bytes -= len(request.body)
            self.queue(request)

    def pause_writing(self):
        self.writable = asyncio.get_running_loop().create_future()
        self.deadline = now_s() + WRITE_TIMEOUT_S

    def resume_writing(self):
        if self.writable is not None:
            self.writable.set_result(None)
            self.writable, self.deadline = None, INFINITY
            self.answer_next()

    async def write(self, data):
        """For a handler. Waits while the client is behind, and raises ConnectionError if it has gone."""
        if self.transport.is_closing():
            raise ConnectionResetError
        self.transport.write(data)
        if self.writable is not None:
            await self.writable

    def close_after_answer(self):
        self.keep_alive = False

    def take_answer(self, answer):
        """It follows what the handler has left for Redis and the record."""
        self.answer = answer
        self.listener.outbox.enqueue(self, False)

    cdef int flush(self) except -1:
        answer, self.answer, self.is_busy = self.answer, None, False
        if self.transport.is_closing():
            return 0
        self.keep_alive &= not self.listener.is_draining
        if type(answer) is bytes:
            self.respond(b"200 OK\r\n", answer)
        elif answer is not None:
            lines = "".join([f"{name}: {value}\r\n" for name, value in answer.headers.items()])
            body = msgspec.json.encode({"error": {"code": answer.code, "message": answer.message}})
            self.respond(f"{answer.status} {HTTPStatus(answer.status).phrase}\r\n{lines}".encode(), body)
        return self.answer_next() if self.keep_alive else self.close()

    cdef int respond(self, bytes status_and_headers, bytes body) except -1:
        response.size = 0
        put_text(response, b"HTTP/1.1 ")
        put_bytes(response, status_and_headers)
        put_bytes(response, self.listener.date)
        if not self.keep_alive:
            put_text(response, b"connection: close\r\n")
        put_text(response, b"cache-control: no-store\r\ncontent-type: application/json\r\ncontent-length: ")
        put_decimal(response, len(body))
        put_text(response, b"\r\n\r\n")
        put_bytes(response, body)
        self.transport.write(response.data[:response.size])
        return 0

    cdef int time_out(self) except -1:
        if self.arriving is not None and self.arriving.method is not None and not self.is_busy:
            return self.refuse(Refusal(408, "request_read_timeout", "the body did not arrive in time"))
        self.transport.abort() if self.transport.get_write_buffer_size() else self.transport.close()
        return 0

    cdef int queue(self, item) except -1:
        self.waiting.append(item)
        if not self.is_busy and self.writable is None:
            return self.answer_next()
        if not self.is_paused:
            self.is_paused = True
            self.transport.pause_reading()
        return 0

    cdef int answer_next(self) except -1:
        if self.is_busy or self.writable is not None or self.transport.is_closing():
            return 0
        if not self.waiting:
            return self.rest()
        item, self.is_busy, self.deadline = self.waiting.pop(0), True, INFINITY
        self.keep_alive = type(item) is Request and (<Request>item).keep_alive
        if type(item) is not Request:
            self.take_answer(item)
            return 0
        self.listener.starting.append((self, item))
        return self.listener.outbox.enqueue(self.listener, True)

    cdef int rest(self) except -1:
        if not self.is_reading:
            return self.close()
        self.is_idle = self.arriving is None
        self.deadline = now_s() + (self.listener.idle_timeout_s if self.is_idle else <int>REQUEST_TIMEOUT_S)
        if self.is_paused:
            self.is_paused = False
            self.transport.resume_reading()
        return 0

    cdef int close(self) except -1:
        self.deadline = now_s() + WRITE_TIMEOUT_S
        self.transport.close()
        return 0

    cdef int refuse(self, refusal) except -1:
        """After the answers that are due. The rest of the connection cannot be understood."""
        if not self.is_reading:
            return 0
        self.stop_reading()
        return self.queue(refusal)

    cdef int stop_reading(self) except -1:
        self.listener.buffered_bytes -= 0 if self.arriving is None else len(self.arriving.body)
        self.arriving, self.is_reading = None, False
        return 0

    cdef bytes decline_upgrade(self):
        """Java's client offers HTTP/2 by default. Returns the head without the offer, for a new parser."""
        cdef Request request = self.arriving
        if request is None:
            return b""
        start = b"%s %s HTTP/%s" % (request.method, request.target, self.parser.get_http_version().encode())
        self.parser = httptools.HttpRequestParser(self)
        kept = [b"%s: %s" % each for each in request.headers if each[0] != b"upgrade"]
        return b"\r\n".join([start, *kept, b"", b""])
