"""A decision's short way through the admin port. ASGI and Starlette would add half to its cost.

It is taken by a call in the usual form, on a connection with nothing else under way. Any other goes the long way, and
gets the same answer.
"""

import asyncio
import logging
import re
from http import HTTPStatus

import msgspec

from tracio._core.base.errors import Refusal
from tracio._core.base.limits import REQUEST_TIMEOUT_S
from tracio.processes.admin.api.decisions import decision
from tracio.processes.admin.guard import admit
from tracio.processes.admin.protocol import Protocol
from tracio.processes.admin.refusals import FORESEEN, refusal_for
from tracio.processes.admin.shapes import Error, ErrorResponse
from tracio.processes.admin.state import Admin

log = logging.getLogger(__name__)

MAX_SHORT_BODY_BYTES = 16_384

_TARGET = re.compile(rb"/v4/events/([\w.-]+)/decision")
_HEAD = b"HTTP/1.1 %s\r\n%scache-control: no-store\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s"


class _Call:
    """Stands in for uvicorn's cycle of a request and its response, with what the protocol reads and sets of one."""

    body = b""
    keep_alive = more_body = True
    disconnected = response_started = response_complete = False
    message_event = asyncio.Event()  # nobody waits for it

    def __init__(self, event_id: bytes, headers: dict[bytes, bytes]) -> None:
        self.event_id = event_id.decode()
        self.authorization = headers.get(b"authorization", b"").decode("latin-1")
        self.idempotency_key = headers.get(b"idempotency-key", b"").strip(b" \t").decode("latin-1")


class ShortcutProtocol(Protocol):
    admin: Admin
    _call: _Call | None = None  # whose body is still arriving

    def data_received(self, data: bytes) -> None:
        earlier = self._call
        super().data_received(data)
        if self._call is not None and self._call is not earlier:
            self.loop.call_later(REQUEST_TIMEOUT_S, self._time_out, self._call)

    def begin_request(self) -> None:
        headers, parser = dict(self.headers), self.parser
        if (
            (target := _TARGET.fullmatch(self.url))
            and parser.get_method() == b"POST"
            and len(headers) == len(self.headers)
            and int(headers.get(b"content-length", MAX_SHORT_BODY_BYTES)) < MAX_SHORT_BODY_BYTES
            and b"expect" not in headers
            and parser.should_keep_alive()
            and (b"connection" not in headers or parser.get_http_version() == "1.1")
            and (self.cycle is None or self.cycle.response_complete)
            and not self.flow.write_paused
        ):
            self.cycle = self._call = _Call(target[1], headers)  # type: ignore[assignment]
        else:
            super().begin_request()

    def on_message_complete(self) -> None:
        super().on_message_complete()
        if self._call is not None:
            task, self._call = self.loop.create_task(self._answer(self._call)), None
            task.add_done_callback(self.tasks.discard)
            self.tasks.add(task)

    async def _answer(self, call: _Call) -> None:
        admin = self.admin
        try:
            events = admin.events(admit(admin, call.authorization, to_change=True).site)
            answer = await decision(admin, events, call.event_id, call.body, call.idempotency_key)
        except Exception as error:
            if not isinstance(error, FORESEEN):
                log.exception("a decision failed")
            self._send_refusal(call, refusal_for(error))
        else:
            self._send(call, b"200 OK", b"", answer)

    def _time_out(self, call: _Call) -> None:
        if self._call is call:
            self._call, call.keep_alive = None, False
            self._send_refusal(call, Refusal(408, "request_read_timeout", "the body did not arrive in time"))

    def _send_refusal(self, call: _Call, refusal: Refusal) -> None:
        status = f"{refusal.status} {HTTPStatus(refusal.status).phrase}".encode()
        lines = "".join(f"{name}: {value}\r\n" for name, value in refusal.headers.items()).encode()
        self._send(call, status, lines, msgspec.json.encode(ErrorResponse(Error(refusal.code, refusal.message))))

    def _send(self, call: _Call, status: bytes, lines: bytes, body: bytes) -> None:
        if call.disconnected or self.transport.is_closing():
            return
        for header in self.server_state.default_headers:
            lines += b"%s: %s\r\n" % header
        if not call.keep_alive:
            lines += b"connection: close\r\n"
        call.response_started = call.response_complete = True
        self.transport.write(_HEAD % (status, lines, len(body), body))
        if not call.keep_alive:
            self.transport.close()
        self.on_response_complete()


def protocol_for(admin: Admin) -> type[ShortcutProtocol]:
    """uvicorn takes a class, and gives it no argument of ours."""
    return type("AdminProtocol", (ShortcutProtocol,), {"admin": admin})
