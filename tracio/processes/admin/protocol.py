"""uvicorn's HTTP, with limits, and the usual body for the refusals that never reach the application."""

import asyncio
from email.utils import formatdate
from http import HTTPStatus

import httptools
import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tracio._core.base.limits import MAX_HEAD_BYTES, REQUEST_TIMEOUT_S
from tracio.processes.admin.shapes import Error, ErrorResponse

MAX_CONNECTIONS = 1024


class Protocol(HttpToolsProtocol):
    """On httptools, which is quick, but has no limits and reads no body after an offer to upgrade."""

    _loose_bytes = 0  # received since a body last grew or a request ended: a head, or trailers
    _is_in_head = False

    def data_received(self, data: bytes) -> None:
        if len(self.connections) > MAX_CONNECTIONS and self.cycle is None:
            self._refuse(HTTPStatus.SERVICE_UNAVAILABLE, "service_unavailable", "too many connections")
            return
        self._unset_keepalive_if_required()
        while data and not self.transport.is_closing():
            room = MAX_HEAD_BYTES + 1 - self._loose_bytes
            piece, data = data[:room], data[room:]
            self._loose_bytes += len(piece)
            try:
                self.parser.feed_data(piece)
            except httptools.HttpParserUpgrade as offer:
                data = self._decline_upgrade() + piece[offer.args[0] :] + data
            except httptools.HttpParserError:
                self.send_400_response("")
            if self._loose_bytes > MAX_HEAD_BYTES:
                self._refuse(HTTPStatus.BAD_REQUEST, "request_cannot_be_parsed", "the request's head is too long")

    def on_message_begin(self) -> None:
        self._is_in_head, self.url, self.headers = True, b"", []

    def on_header(self, name: bytes, value: bytes) -> None:
        if self._is_in_head:  # a trailer must not pass for a header
            self.headers.append((name.lower(), value))

    def on_headers_complete(self) -> None:
        self._is_in_head, self._loose_bytes = False, 0
        if not self.parser.should_upgrade():
            self.begin_request()
        elif self.parser.get_method() == b"CONNECT":
            raise httptools.HttpParserInvalidMethodError

    def begin_request(self) -> None:
        """Only now does uvicorn get the head, so that a subclass can answer without it."""
        url, headers = self.url, self.headers
        super().on_message_begin()
        super().on_url(url)
        for header in headers:
            super().on_header(*header)
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._loose_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._loose_bytes = 0
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > MAX_CONNECTIONS:
            self._make_room()
        self.loop.call_later(REQUEST_TIMEOUT_S, self._close_if_unused)

    def send_400_response(self, msg: str) -> None:
        self._refuse(HTTPStatus.BAD_REQUEST, "request_cannot_be_parsed", "the request is not valid HTTP")

    def _decline_upgrade(self) -> bytes:
        """Java's client offers HTTP/2 by default. Returns the head without the offer, for a new parser."""
        start = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        self.parser = httptools.HttpRequestParser(self)
        return b"\r\n".join([start, *(b"%s: %s" % each for each in self.headers if each[0] != b"upgrade"), b"", b""])

    def _make_room(self) -> None:
        """Closes the connection that has been idle longest. uvicorn gives only an idle one this timer."""
        timers = {each: each.timeout_keep_alive_task for each in self.connections if isinstance(each, Protocol)}
        if idle := {each: timer.when() for each, timer in timers.items() if timer}:
            oldest = min(idle, key=idle.__getitem__)
            oldest.timeout_keep_alive_handler()
            self.connections.discard(oldest)

    def _close_if_unused(self) -> None:
        if self.cycle is None:
            self.transport.close()

    def _refuse(self, status: HTTPStatus, code: str, message: str) -> None:
        body = msgspec.json.encode(ErrorResponse(Error(code, message)))
        head = f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: application/json\r\nConnection: close\r\n"
        self.transport.write(
            f"{head}Date: {formatdate(usegmt=True)}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
        )
        self.transport.close()
