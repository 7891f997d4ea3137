"""uvicorn's HTTP, with the refusals that never reach the application given the same body as the rest."""

import asyncio
from email.utils import formatdate
from http import HTTPStatus

import msgspec
from uvicorn.protocols.http.h11_impl import H11Protocol

from tracio._core.base.limits import REQUEST_TIMEOUT_S
from tracio.admin.shapes import Error, ErrorResponse

MAX_CONNECTIONS = 1024


class Protocol(H11Protocol):
    """On h11, which bounds a request's head; httptools does not."""

    def data_received(self, data: bytes) -> None:
        if len(self.connections) > MAX_CONNECTIONS and self.cycle is None:
            self._refuse(HTTPStatus.SERVICE_UNAVAILABLE, "service_unavailable", "too many connections")
        else:
            super().data_received(data)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > MAX_CONNECTIONS:
            self._make_room()
        self.loop.call_later(REQUEST_TIMEOUT_S, self._close_if_unused)

    def send_400_response(self, msg: str) -> None:
        self._refuse(HTTPStatus.BAD_REQUEST, "request_cannot_be_parsed", "the request is not valid HTTP")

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
