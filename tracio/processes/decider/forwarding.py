"""A decider's calls to the admin process: the requests that it passes on, and what it asks for itself."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import aclosing, suppress
from pathlib import Path
from urllib.parse import urlencode

import httptools
import msgspec

from tracio._core.base.errors import Refusal, unavailable
from tracio._core.decisions.http import Connection, Request
from tracio.events.query.stored import Stored
from tracio.processes.admin_port import INTERNAL, PEER_HEADER, admin_socket

READ_BYTES = 256 << 10
LOAD_WAIT_S = 10.0
RESTORE_WAIT_S = 1.5  # then decisions go on as degraded; after two seconds the clients would take it for an outage
RESTORE_FORGOTTEN_S = 1.5  # without a decision that found the site incomplete
SPLITS_WAIT_S = 1.2

_FRAMING = {b"content-length", b"transfer-encoding", b"connection", b"expect", b"upgrade", PEER_HEADER}


class _Response:
    """Follows a response to its end."""

    def __init__(self, *, has_body: bool = True, keeps_body: bool = False) -> None:
        self.parser = httptools.HttpResponseParser(self)
        self.status, self.body, self.is_whole, self.keep_alive = 0, b"", False, False
        self._has_body, self._keeps_body = has_body, keeps_body

    def on_headers_complete(self) -> None:
        self.status, self.keep_alive = self.parser.get_status_code(), self.parser.should_keep_alive()
        self.is_whole = not self._has_body

    def on_body(self, piece: bytes) -> None:
        self.body += piece * self._keeps_body

    def on_message_complete(self) -> None:
        self.is_whole = True


class AdminProcess:
    def __init__(self, directory: Path) -> None:
        self._path = admin_socket(directory)
        self._restores: dict[int, tuple[asyncio.Task[bytes], float, float]] = {}  # by site: since and last wanted

    async def forward(self, connection: Connection, request: Request) -> Refusal | None:
        """Streams the response as it comes. One that breaks off breaks the client's connection too."""
        peer = str(connection.transport.get_extra_info("peername", ("",))[0]).encode()
        headers = [each for each in request.headers if each[0] not in _FRAMING]
        headers += [(PEER_HEADER, peer)] + [(b"connection", b"close")] * (not request.keep_alive)
        response, has_begun = _Response(has_body=request.method != b"HEAD"), False
        try:
            sent = _message(request.method, request.target, headers, request.body)
            async with aclosing(self._exchange(sent, response)) as pieces:  # type: ignore[type-var]
                async for piece in pieces:
                    has_begun = True
                    await connection.write(piece)
        except OSError:
            if not has_begun:
                return unavailable("the admin process has ended, and is starting again")
        if not (response.is_whole and response.keep_alive):
            connection.close_after_answer()
        return None

    async def ask(self, authorization: bytes, name: str, **query: str) -> bytes:
        """One of the routes that only a decider can call."""
        target, response = f"{INTERNAL}{name}?{urlencode(query)}".encode(), _Response(keeps_body=True)
        try:
            async with asyncio.timeout(LOAD_WAIT_S):
                async for _ in self._exchange(_message(b"POST", target, [(b"authorization", authorization)]), response):
                    pass
        except OSError:
            raise unavailable("the admin process does not answer") from None
        if response.status != 200:
            raise unavailable(msgspec.json.decode(response.body)["error"]["message"])
        return response.body

    async def await_restore(self, site_id: int, authorization: bytes) -> None:
        """All of a site's decisions share one call. None waits once the restore has taken long."""
        now = time.monotonic()
        call, since, wanted_at = self._restores.get(site_id, (None, now, now))
        since = since if now < wanted_at + RESTORE_FORGOTTEN_S or not (call and call.done()) else now
        if call is None or call.done():
            call = asyncio.create_task(self.ask(authorization, "restore"))
            call.add_done_callback(lambda task: task.cancelled() or task.exception())
        self._restores[site_id] = call, since, now
        if (left_s := since + RESTORE_WAIT_S - now) > 0:
            await asyncio.wait([call], timeout=left_s)
            if call.done() and not call.exception() and call.result() == b"true":
                self._restores.pop(site_id, None)

    async def _exchange(self, request: bytes, response: _Response) -> AsyncIterator[bytes]:
        reader, writer = await asyncio.open_unix_connection(self._path)
        try:
            writer.write(request)
            while not response.is_whole:
                if not (piece := await reader.read(READ_BYTES)):
                    raise ConnectionResetError
                response.parser.feed_data(piece)
                yield piece
        finally:
            writer.close()


class RemoteRecord:
    """The record, for the decisions of one secret key. They have no tasks of their own, which a time limit needs."""

    def __init__(self, admin: AdminProcess, site_id: int, authorization: bytes) -> None:
        self._admin, self._site_id, self._authorization = admin, site_id, authorization

    async def load_event(self, event_id: str) -> Stored:
        packed = await asyncio.create_task(self._admin.ask(self._authorization, "event", event_id=event_id))
        return msgspec.msgpack.decode(packed, type=Stored)

    def await_restore(self) -> Awaitable[None]:
        return self._admin.await_restore(self._site_id, self._authorization)

    async def await_splits(self, visitor_id: str) -> None:
        with suppress(Refusal, TimeoutError):
            asked = self._admin.ask(self._authorization, "splits", visitor_id=visitor_id)
            await asyncio.create_task(asyncio.wait_for(asked, SPLITS_WAIT_S))


def _message(method: bytes, target: bytes, headers: list[tuple[bytes, bytes]], body: bytes | bytearray = b"") -> bytes:
    lines = b"".join(b"%s: %s\r\n" % each for each in headers)
    return b"%s %s HTTP/1.1\r\n%scontent-length: %d\r\n\r\n%s" % (method, target, lines, len(body), body)
