# cython: always_allow_keywords=False
"""The public port's asyncio protocol: HTTP/1.1 by httptools, with the bounds that httptools lacks."""

cimport cython

from ..base.address cimport Address, parse_address
from ..base.buffer cimport span_of
from ..base.limits cimport (
    CROWDED_IDLE_TIMEOUT_S, MAX_UNFINISHED_BYTES, ORDINARY_REQUEST_BYTES, LINGER_TIMEOUT_S, MAX_BODY_BYTES,
    MAX_CONNECTIONS, MAX_HEAD_BYTES, MAX_PIPELINED, MAX_WIRE_BYTES, PAUSE_PIPELINED, REQUEST_TIMEOUT_S,
)
from ..base.outbox cimport Outbox, Sender
from .answer cimport update_date, with_headers
from .dispatch cimport Dispatcher
from .head cimport Head
from .pipeline cimport Identification, Reply

from httptools import HttpParserCallbackError, HttpParserError, HttpParserUpgrade, HttpRequestParser

from ..base.errors import Refusal, malformed, too_large, unavailable
from .head import head_too_large

cdef enum Reading:
    BETWEEN_REQUESTS, IN_HEAD, IN_BODY, FINISHED

cdef enum:
    WHILE_IDLE = -1

cdef bytes CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"

# Looked up once, not on every request.
cdef object feed_data = HttpRequestParser.feed_data, get_method = HttpRequestParser.get_method
cdef object should_keep_alive = HttpRequestParser.should_keep_alive, should_upgrade = HttpRequestParser.should_upgrade


@cython.final
cdef class Listener:
    """The protocol factory. It keeps the connections' clock: call `tick` every second."""

    cdef Dispatcher dispatcher
    cdef readonly set connections
    cdef long now_s
    cdef int idle_timeout_s
    cdef Py_ssize_t unfinished_bytes  # of all the requests that are still arriving
    cdef bint is_draining
    cdef public int surplus  # this many connections close after their next answer, to come back to another worker
    cdef readonly long answers

    def __init__(self, Dispatcher dispatcher not None, int idle_timeout_s):
        self.dispatcher = dispatcher
        self.idle_timeout_s = idle_timeout_s
        self.connections = set()
        self.tick()

    def __call__(self):
        return Connection(self)

    def tick(self):
        """Idle connections make way before there is no room for new ones."""
        cdef bint is_crowded = 4 * len(self.connections) > 3 * MAX_CONNECTIONS
        cdef int idle_s = min(self.idle_timeout_s, CROWDED_IDLE_TIMEOUT_S) if is_crowded else self.idle_timeout_s
        self.now_s += 1
        update_date()
        for connection in [each for each in self.connections if (<Connection>each).is_overdue(idle_s)]:
            (<Connection>connection).time_out()

    def drain(self):
        """From now on, each connection closes after its next answer."""
        self.is_draining = True

    def close_idle(self):
        for connection in list(self.connections):
            if (<Connection>connection).reading in (BETWEEN_REQUESTS, FINISHED):
                (<Connection>connection).close_when_answered()


@cython.final
cdef class Connection(Sender):
    cdef Listener listener
    cdef Outbox outbox
    cdef object transport
    cdef object write, is_closing  # its methods
    cdef object parser
    cdef Address peer
    cdef Reading reading
    cdef long waiting_since_s
    cdef int patience_s  # or WHILE_IDLE
    cdef long unread_since_s  # while writing is paused
    cdef Reply oldest, newest  # of the queue of replies, which is in the order of the requests
    cdef int queued
    cdef bint is_read_paused, is_write_paused, is_lingering, peer_is_done

    # The request being read
    cdef Head head
    cdef Reply reply
    cdef Identification identification
    cdef Py_ssize_t wire_bytes, body_bytes
    cdef Py_ssize_t counted_bytes  # its part of the listener's unfinished_bytes
    cdef bint is_upgrade
    cdef bint is_surely_1_1

    def __init__(self, Listener listener):
        self.listener = listener
        self.outbox = listener.dispatcher.pipeline.outbox
        self.head = Head(listener.dispatcher.proxies.header, listener.dispatcher.proxies.tls_header)

    # asyncio's callbacks

    def connection_made(self, transport):
        self.transport = transport
        self.write, self.is_closing = transport.write, transport.is_closing
        transport.set_write_buffer_limits(0)  # so that a client that does not read holds one answer here at most
        self.parser = HttpRequestParser(self)
        peer = transport.get_extra_info("peername")
        parse_address(span_of(peer[0].encode() if isinstance(peer, tuple) else b"::1"), &self.peer)
        self.wait(REQUEST_TIMEOUT_S)
        self.listener.connections.add(self)
        if len(self.listener.connections) > MAX_CONNECTIONS:
            self.give_up(unavailable("the server has too many connections"))

    def data_received(self, bytes data):
        self.wire_bytes += len(data)  # a header or trailer that never ends fires no callback
        if self.reading == FINISHED:
            if self.wire_bytes > 2 * MAX_WIRE_BYTES:  # even discarding takes time
                self.transport.pause_reading()
            return
        try:
            self.parse(data)
            if self.reading == IN_BODY and self.wire_bytes > MAX_WIRE_BYTES:
                raise too_large("the request", MAX_WIRE_BYTES)
            if self.reading < IN_BODY and self.wire_bytes > MAX_HEAD_BYTES:
                raise head_too_large()
            # If one request ended in this packet and another began, all of the packet counts for the second.
            is_unfinished = self.reading == IN_HEAD or self.reading == IN_BODY
            self.count_unfinished(self.counted_bytes + len(data) if is_unfinished else 0)
            if self.listener.unfinished_bytes > MAX_UNFINISHED_BYTES and self.counted_bytes > ORDINARY_REQUEST_BYTES:
                raise unavailable("too many large requests are arriving")
        except Refusal as refusal:
            self.give_up(refusal)
        except HttpParserCallbackError as error:
            self.give_up(error.__context__)
        except HttpParserError:
            self.give_up(malformed("request_invalid", "the request is not valid HTTP/1.1"))
        if self.queued >= PAUSE_PIPELINED and not self.is_read_paused:
            self.is_read_paused = True
            self.transport.pause_reading()

    def eof_received(self):
        self.peer_is_done = True
        if self.reading == IN_HEAD or self.reading == IN_BODY:
            self.give_up(malformed("request_invalid", "the connection ended in the middle of a request"))
        self.close_when_answered()
        return True  # a client that half-closes still gets its answers

    def pause_writing(self):
        self.is_write_paused = True
        self.unread_since_s = self.listener.now_s

    def resume_writing(self):
        self.is_write_paused = False
        self.outbox.enqueue(self, False)

    def connection_lost(self, error):
        self.stop_reading()
        self.listener.connections.discard(self)
        self.drop_replies()
        self.transport = self.write = self.is_closing = None

    # httptools' callbacks

    def on_message_begin(self):
        if self.reading == BETWEEN_REQUESTS:
            self.reading, self.is_surely_1_1 = IN_HEAD, False
            self.wait(REQUEST_TIMEOUT_S)

    def on_url(self, bytes piece):
        if self.reading == IN_HEAD:
            self.head.target = piece if self.head.target is None else self.head.target + piece
            self.head.size += len(piece)

    def on_header(self, bytes name, bytes value):
        if self.reading != IN_HEAD:  # trailers come this way too
            return
        self.head.add_header(name, value)
        # Asking for the version formats a string. Only 1.1 keeps a connection alive before a header says so.
        if self.head.headers == 1:
            self.is_surely_1_1 = not self.head.names_connection and should_keep_alive(self.parser)

    def on_headers_complete(self):
        cdef Head head = self.head
        if self.reading != IN_HEAD:
            return
        cdef bint keep_alive = should_keep_alive(self.parser)
        self.is_upgrade = should_upgrade(self.parser)
        cdef str version = "1.1" if self.is_surely_1_1 else self.parser.get_http_version()
        cdef bint is_old = version != "1.1"
        if head.hosts > 1 or is_old and version != "1.0":
            raise malformed("request_invalid", "the request is not valid HTTP/1.1")
        if head.size > MAX_HEAD_BYTES:
            raise head_too_large()
        if head.content_length > MAX_BODY_BYTES:
            raise too_large("the body", MAX_BODY_BYTES)
        if self.queued >= MAX_PIPELINED:
            raise Refusal(429, "too_many_requests", f"over {MAX_PIPELINED} requests are pipelined", {"Retry-After": 1})
        if self.queued >= PAUSE_PIPELINED and self.listener.dispatcher.pipeline.shedder.is_behind():
            raise Refusal(429, "too_many_requests", "the server is too busy for so deep a pipeline", {"Retry-After": 1})
        head.method = get_method(self.parser)
        self.reading = IN_BODY
        self.body_bytes = 0
        self.reply = self.new_reply(None)
        self.reply.is_last = is_old or not keep_alive
        self.identification = self.listener.dispatcher.dispatch(head, &self.peer, self.reply)
        if head.expects_continue and not is_old:
            if self.identification is None:
                self.reply.is_last = True  # the body may or may not follow, so nothing after it can be trusted
            else:
                self.queue(self.new_reply(CONTINUE))
        self.queue(self.reply)
        if self.identification is None or head.expects_continue:
            self.outbox.enqueue(self, False)

    def on_body(self, bytes chunk):
        self.body_bytes += len(chunk)
        if self.body_bytes > MAX_BODY_BYTES:
            raise too_large("the body", MAX_BODY_BYTES)
        if self.identification is not None:
            self.identification.feed(span_of(chunk))

    def on_message_complete(self):
        if self.reading != IN_BODY or self.is_upgrade:
            return
        self.reading = FINISHED if self.reply.is_last else BETWEEN_REQUESTS
        self.wire_bytes = 0
        self.count_unfinished(0)
        self.wait(WHILE_IDLE)
        identification, self.identification, self.reply = self.identification, None, None
        if identification is not None:
            identification.end()
        self.head.clear()

    cdef int parse(self, bytes data) except -1:
        while True:
            try:
                feed_data(self.parser, data)
                return 0
            except HttpParserUpgrade as upgrade:
                # Java's client offers h2c on every request, and the parser then skips the body. Decline the
                # offer: give a new parser a head with the same framing, which the callbacks ignore mid-request.
                if self.reading != IN_BODY:
                    return 0
                framing = (
                    b"Transfer-Encoding: chunked"
                    if self.head.is_chunked
                    else b"Content-Length: %d" % self.head.content_length
                )
                data = b"POST / HTTP/1.1\r\n" + framing + b"\r\n\r\n" + data[upgrade.args[0]:]
                self.is_upgrade = False
                self.parser = HttpRequestParser(self)

    cdef inline Reply new_reply(self, bytes data):
        cdef Reply reply = Reply.__new__(Reply)
        reply.connection = self
        reply.data = data
        return reply

    cdef inline void queue(self, Reply reply) noexcept:
        if self.queued:
            self.newest.next = reply
        else:
            self.oldest = reply
        self.newest = reply
        self.queued += 1

    cdef inline Reply take_oldest(self):
        cdef Reply reply = self.oldest
        self.oldest, reply.next = reply.next, None
        self.queued -= 1
        if not self.queued:
            self.newest = None
        return reply

    cdef int drop_replies(self) except -1:
        while self.queued:
            self.take_oldest()
        return 0

    cdef inline void wait(self, int seconds) noexcept:
        self.waiting_since_s, self.patience_s = self.listener.now_s, seconds

    cdef inline bint is_overdue(self, int idle_s) noexcept:
        if self.is_write_paused and self.listener.now_s - self.unread_since_s > REQUEST_TIMEOUT_S:
            return True
        if self.patience_s == WHILE_IDLE and self.queued:
            return False
        cdef int patience_s = idle_s if self.patience_s == WHILE_IDLE else self.patience_s
        return self.listener.now_s - self.waiting_since_s > patience_s

    cdef inline void count_unfinished(self, Py_ssize_t size) noexcept:
        self.listener.unfinished_bytes += size - self.counted_bytes
        self.counted_bytes = size

    cdef int flush(self) except -1:
        cdef Reply reply
        cdef bint is_last = False
        if self.transport is None or self.is_lingering or self.is_closing():
            return 0
        while self.queued and self.oldest.data is not None and not self.is_write_paused and not is_last:
            reply = self.take_oldest()
            if reply.data is not CONTINUE:
                self.listener.answers += 1
                is_last = reply.is_last or not self.queued and self.is_let_go()
            self.write(with_headers(reply.data, b"Connection: close\r\n") if is_last else reply.data)
        if is_last or self.reading == FINISHED and not self.queued:
            return self.linger()
        if self.is_read_paused and self.queued < PAUSE_PIPELINED:
            self.is_read_paused = False
            self.transport.resume_reading()
        return 0

    cdef inline bint is_let_go(self) noexcept:
        if self.listener.surplus > 0 and self.reading == BETWEEN_REQUESTS:
            self.listener.surplus -= 1
            return True
        return self.listener.is_draining and self.reading != IN_HEAD

    cdef int linger(self) except -1:
        """Closing on unread input sends a reset, which can destroy the answer. So half-close, and read on a while."""
        self.stop_reading()
        self.drop_replies()
        self.is_lingering = True
        self.wait(LINGER_TIMEOUT_S)
        if self.peer_is_done:
            self.transport.close()
        elif not self.transport.is_closing():
            self.transport.resume_reading()
            self.transport.write_eof()
        return 0

    cdef int stop_reading(self) except -1:
        self.reading = FINISHED
        if self.identification is not None:
            self.identification.abandon()
        self.identification = self.reply = None
        self.head.clear()
        self.count_unfinished(0)
        self.parser = None  # it refers back to this object, and may hold half a header
        return 0

    cdef int give_up(self, error) except -1:
        """Answers what came before, then says why the connection cannot go on."""
        if self.reading == FINISHED:
            return 0
        if self.reading != IN_BODY:
            self.reply = self.new_reply(None)
            self.queue(self.reply)
        if self.reply.data is None:
            origin = None if self.identification is None else self.identification.origin
            self.reply.data = self.listener.dispatcher.pipeline.refuse(error, origin)
        self.reply.is_last = True
        self.stop_reading()
        self.wait(LINGER_TIMEOUT_S)
        return self.outbox.enqueue(self, False)

    cdef int close_when_answered(self) except -1:
        self.stop_reading()
        if self.queued:
            return self.outbox.enqueue(self, False)
        self.transport.close()
        return 0

    cdef int time_out(self) except -1:
        if (self.reading == IN_HEAD or self.reading == IN_BODY) and not self.is_write_paused:
            message = f"the request did not arrive within {REQUEST_TIMEOUT_S} seconds"
            return self.give_up(Refusal(408, "request_timeout", message))
        self.transport.abort()  # close() would wait for a peer that never reads
        return 0
