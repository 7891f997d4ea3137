"""HTTP on the admin port: whole requests within limits, answered in their order. httptools has no limits of its own."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from email.utils import formatdate
from http import HTTPStatus
from typing import Any

import httptools
import msgspec

from tracio._core.base.errors import Refusal, too_large, unavailable
from tracio._core.base.limits import MAX_BODY_BYTES, MAX_HEAD_BYTES, REQUEST_TIMEOUT_S
from tracio.processes.admin_port import MAX_FORM_BYTES

MAX_CONNECTIONS = 1024
MAX_BUFFERED_BYTES = 128 << 20  # of all the bodies that are arriving
WRITE_TIMEOUT_S = 60.0  # for a client that does not read

_HEAD = b"HTTP/1.1 %s\r\n%scache-control: no-store\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s"


@dataclass(slots=True)
class Request:
    method: bytes = b""  # empty until the head is whole
    target: bytes = b""
    headers: list[tuple[bytes, bytes]] = field(default_factory=list)  # the names in lower case
    body: bytes | bytearray = b""
    keep_alive: bool = False


# Returns a body for a 200, or None if it has written the response itself.
Handler = Callable[["Connection", Request], Coroutine[Any, Any, bytes | Refusal | None]]


class Listener:
    """Makes the connections, and ends those that take too long."""

    def __init__(self, handler: Handler, idle_timeout_s: float) -> None:
        self.handler = handler
        self.idle_timeout_s = idle_timeout_s
        self.connections: set[Connection] = set()
        self.buffered_bytes = 0
        self.is_draining = False
        self.tick()

    def __call__(self) -> "Connection":
        return Connection(self)

    def tick(self) -> None:
        self.date = b"date: %s\r\n" % formatdate(usegmt=True).encode()
        now = time.monotonic()
        for each in [each for each in self.connections if each.deadline < now or (self.is_draining and each.is_idle)]:
            each.time_out()

    def make_room(self) -> bool:
        """Closes the connection that has been idle longest, if there are too many."""
        if len(self.connections) >= MAX_CONNECTIONS and (idle := [each for each in self.connections if each.is_idle]):
            oldest = min(idle, key=lambda each: each.deadline)
            oldest.transport.abort()
            self.connections.discard(oldest)
        return len(self.connections) < MAX_CONNECTIONS


class Connection(asyncio.Protocol):
    transport: asyncio.Transport

    def __init__(self, listener: Listener) -> None:
        self.deadline = time.monotonic() + REQUEST_TIMEOUT_S
        self.is_idle = False  # between two requests
        self._listener = listener
        self._parser: Any = httptools.HttpRequestParser(self)
        self._arriving: Request | None = None
        self._waiting: deque[Request | Refusal] = deque()
        self._task: asyncio.Task[bytes | Refusal | None] | None = None
        self._keep_alive = True
        self._is_reading = True  # False after the last request that will be answered
        self._is_paused = False
        self._loose_bytes = 0  # received since a body last grew or a request ended: a head, or trailers
        self._writable: asyncio.Future[None] | None = None

    def connection_made(self, transport: Any) -> None:
        self.transport = transport
        has_room = self._listener.make_room()
        self._listener.connections.add(self)
        if not has_room:
            self._refuse(unavailable("too many connections"))

    def connection_lost(self, error: Exception | None) -> None:
        self._listener.connections.discard(self)
        self._stop_reading()
        self._waiting.clear()
        self._parser = None  # they hold each other
        self.resume_writing()

    def eof_received(self) -> bool:
        """A client that has only stopped sending still gets its answers."""
        self._stop_reading()
        return self._task is not None or bool(self._waiting)

    def data_received(self, data: bytes) -> None:
        while data and self._is_reading:
            room = MAX_HEAD_BYTES + 1 - self._loose_bytes
            piece, data = data[:room], data[room:]
            self._loose_bytes += len(piece)
            try:
                self._parser.feed_data(piece)
            except httptools.HttpParserUpgrade as offer:
                data = self._decline_upgrade() + piece[offer.args[0] :] + data
            except httptools.HttpParserCallbackError:
                raise
            except httptools.HttpParserError:
                self._refuse(Refusal(400, "request_cannot_be_parsed", "the request is not valid HTTP"))
            if self._loose_bytes > MAX_HEAD_BYTES:
                self._refuse(Refusal(400, "request_cannot_be_parsed", "the request's head is too long"))

    def on_message_begin(self) -> None:
        if self._is_reading:
            self._arriving, self.is_idle = Request(), False
            if self._task is None:
                self.deadline = time.monotonic() + REQUEST_TIMEOUT_S

    def on_url(self, piece: bytes) -> None:
        if self._arriving:
            self._arriving.target += piece

    def on_header(self, name: bytes, value: bytes) -> None:
        if self._arriving and not self._arriving.method:  # a trailer must not pass for a header
            self._arriving.headers.append((name.lower(), value))

    def on_headers_complete(self) -> None:
        if request := self._arriving:
            parser, self._loose_bytes = self._parser, 0
            request.method = parser.get_method()
            request.keep_alive = parser.should_keep_alive() and parser.get_http_version() == "1.1"
            if request.method == b"CONNECT":
                self._refuse(Refusal(400, "request_cannot_be_parsed", "the request is not valid HTTP"))
            elif self._task is None and (b"expect", b"100-continue") in request.headers:
                self.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def on_body(self, piece: bytes) -> None:
        if request := self._arriving:
            self._loose_bytes = 0
            self._listener.buffered_bytes += len(piece)
            request.body += bytearray(piece) if request.body else piece
            limit = MAX_BODY_BYTES if request.target.startswith(b"/v4/") else MAX_FORM_BYTES
            if len(request.body) > limit:
                self._refuse(too_large("the body", limit))
            elif len(request.body) > MAX_BODY_BYTES:
                request.body = request.body if isinstance(request.body, bytearray) else bytearray(request.body)
                if self._listener.buffered_bytes > MAX_BUFFERED_BYTES:
                    self._refuse(unavailable("too many large requests are arriving"))

    def on_message_complete(self) -> None:
        self._loose_bytes = 0
        if (request := self._arriving) and not self._parser.should_upgrade():
            self._arriving, self._is_reading = None, request.keep_alive
            self._listener.buffered_bytes -= len(request.body)
            self._queue(request)

    def pause_writing(self) -> None:
        self._writable = asyncio.get_running_loop().create_future()
        self.deadline = time.monotonic() + WRITE_TIMEOUT_S

    def resume_writing(self) -> None:
        if self._writable:
            self._writable.set_result(None)
            self._writable, self.deadline = None, float("inf")
            self._answer_next()

    async def write(self, data: bytes) -> None:
        """For a handler. Waits while the client is behind, and raises ConnectionError if it has gone."""
        if self.transport.is_closing():
            raise ConnectionResetError
        self.transport.write(data)
        if self._writable:
            await self._writable

    def close_after_answer(self) -> None:
        self._keep_alive = False

    def time_out(self) -> None:
        if self._arriving and self._arriving.method and self._task is None:
            self._refuse(Refusal(408, "request_read_timeout", "the body did not arrive in time"))
        else:
            self.transport.abort() if self.transport.get_write_buffer_size() else self.transport.close()

    def _queue(self, item: Request | Refusal) -> None:
        self._waiting.append(item)
        if self._task is None and self._writable is None:
            self._answer_next()
        elif not self._is_paused:
            self._is_paused = True
            self.transport.pause_reading()

    def _answer_next(self) -> None:
        if self._task or self._writable or self.transport.is_closing():
            return
        if not self._waiting:
            self._rest()
        elif isinstance(item := self._waiting.popleft(), Refusal):
            self._keep_alive = False
            self._respond(item)
        else:
            self._keep_alive, self.deadline = item.keep_alive, float("inf")
            self._task = asyncio.create_task(self._listener.handler(self, item))
            # A callback runs a turn later, so the answer follows the commands that the handler has left for Redis.
            self._task.add_done_callback(lambda task: self._respond(task.result()))

    def _respond(self, answer: bytes | Refusal | None) -> None:
        self._task = None
        if self.transport.is_closing():
            return
        self._keep_alive &= not self._listener.is_draining
        lines = self._listener.date if self._keep_alive else self._listener.date + b"connection: close\r\n"
        if isinstance(answer, bytes):
            self.transport.write(_HEAD % (b"200 OK", lines, len(answer), answer))
        elif answer is not None:
            lines += "".join(f"{name}: {value}\r\n" for name, value in answer.headers.items()).encode()
            body = msgspec.json.encode({"error": {"code": answer.code, "message": answer.message}})
            status = f"{answer.status} {HTTPStatus(answer.status).phrase}".encode()
            self.transport.write(_HEAD % (status, lines, len(body), body))
        if self._keep_alive:
            self._answer_next()
        else:
            self._close()

    def _rest(self) -> None:
        if not self._is_reading:
            self._close()
            return
        self.is_idle = self._arriving is None
        self.deadline = time.monotonic() + (self._listener.idle_timeout_s if self.is_idle else REQUEST_TIMEOUT_S)
        if self._is_paused:
            self._is_paused = False
            self.transport.resume_reading()

    def _close(self) -> None:
        self.deadline = time.monotonic() + WRITE_TIMEOUT_S
        self.transport.close()

    def _refuse(self, refusal: Refusal) -> None:
        """After the answers that are due. The rest of the connection cannot be understood."""
        if self._is_reading:
            self._stop_reading()
            self._queue(refusal)

    def _stop_reading(self) -> None:
        self._listener.buffered_bytes -= len(self._arriving.body) if self._arriving else 0
        self._arriving, self._is_reading = None, False

    def _decline_upgrade(self) -> bytes:
        """Java's client offers HTTP/2 by default. Returns the head without the offer, for a new parser."""
        if (request := self._arriving) is None:
            return b""
        start = b"%s %s HTTP/%s" % (request.method, request.target, self._parser.get_http_version().encode())
        self._parser = httptools.HttpRequestParser(self)
        kept = (b"%s: %s" % each for each in request.headers if each[0] != b"upgrade")
        return b"\r\n".join([start, *kept, b"", b""])
