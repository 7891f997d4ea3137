"""JSON over HTTP/1.1 to one of tracio's ports, on connections that stay open. It follows no redirect or proxy."""

import asyncio
import contextlib
import json
import os
import ssl
from collections import deque
from collections.abc import Mapping
from typing import Any, Protocol
from urllib.parse import quote, urlsplit

import h11

from tracio_client.errors import ApiError
from tracio_client.streams import Address, Stream

MAX_IDLE_CONNECTIONS = 16
MAX_ANSWER_BYTES = 1 << 20
HUNG_UP = (ConnectionError, ssl.SSLEOFError, ssl.SSLZeroReturnError)


class Transport(Protocol):
    async def request(
        self, method: str, path: str, body: bytes | None, headers: Mapping[str, str], timeout_s: float
    ) -> Any:
        """The answer's JSON, if it has any. Raises ApiError or OSError."""

    def close(self) -> None: ...


class Connections:
    """A request takes an idle connection or opens one, so that none waits for another."""

    def __init__(self, url: str, stream_type: type[Stream], local_address: str | None = None) -> None:
        parts = urlsplit(url.strip())
        if "@" in parts.netloc:
            raise ValueError("the URL must hold no user name or password")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"the endpoint must be an http:// or https:// URL, not {url!r}")
        tls = ssl.create_default_context() if parts.scheme == "https" else None
        source = (local_address, 0) if local_address else None
        self._address = Address(parts.hostname, parts.port or (443 if tls else 80), tls, source)
        self._default_headers = {"Host": parts.netloc.encode("idna").decode(), "Accept-Encoding": "identity"}
        self._prefix = quote(parts.path.rstrip("/"), safe="/%:@!$&'()*+,;=")
        self._stream_type = stream_type
        self._idle: dict[tuple[int, asyncio.AbstractEventLoop | None], deque[Stream]] = {}

    async def request(
        self, method: str, path: str, body: bytes | None, headers: Mapping[str, str], timeout_s: float
    ) -> Any:
        head = self._head(method, path, body, headers)
        if stream := self._take_idle():
            with contextlib.suppress(*HUNG_UP):  # the server had closed it while it was idle
                return await self._exchange(stream, head, body, timeout_s)
        return await self._exchange(await self._stream_type.open(self._address, timeout_s), head, body, timeout_s)

    def close(self) -> None:
        while stream := self._take_idle():
            stream.close()

    def _head(self, method: str, path: str, body: bytes | None, headers: Mapping[str, str]) -> h11.Request:
        given = {name.lower() for name in headers}
        defaults = self._default_headers | ({} if method == "GET" else {"Content-Length": str(len(body or b""))})
        fields = {name: value for name, value in defaults.items() if name.lower() not in given} | dict(headers)
        encoded = [(name.encode(), value.strip(" \t").encode("latin-1")) for name, value in fields.items()]
        try:
            return h11.Request(method=method, target=self._prefix + path, headers=encoded)
        except h11.LocalProtocolError as error:
            raise ValueError(str(error)) from None

    async def _exchange(self, stream: Stream, head: h11.Request, body: bytes | None, timeout_s: float) -> Any:
        http = h11.Connection(h11.CLIENT)
        try:
            events = head, h11.Data(body or b""), h11.EndOfMessage()
            await stream.send(b"".join(http.send(event) or b"" for event in events), timeout_s)
            status, text = await _read_response(http, stream, timeout_s)
        except BaseException:  # a cancellation too, or the next request would get this one's answer
            stream.close()
            raise
        idle = self._idle_here()
        if http.their_state is h11.DONE and not http.trailing_data[0] and len(idle) < MAX_IDLE_CONNECTIONS:
            idle.append(stream)
        else:
            stream.close()
        return _answer_of(head.method, status, text)

    def _take_idle(self) -> Stream | None:
        try:
            return self._idle_here().pop()
        except IndexError:
            return None

    def _idle_here(self) -> deque[Stream]:
        """Each process and event loop has its own: forks that shared a connection would read each other's answers."""
        for process_id, loop in list(self._idle):
            if loop and loop.is_closed():
                self._idle.pop((process_id, loop), None)
        return self._idle.setdefault((os.getpid(), self._stream_type.loop()), deque())


async def _read_response(http: h11.Connection, stream: Stream, timeout_s: float) -> tuple[int, bytes]:
    status, parts, received = 0, list[bytes](), 0
    try:
        while not isinstance(event := http.next_event(), h11.EndOfMessage):
            if isinstance(event, h11.Response):
                status = event.status_code
            elif isinstance(event, h11.Data):
                parts.append(event.data)
            elif event is h11.NEED_DATA:
                data = await stream.receive(timeout_s)
                # h11 would wait for a blank line, and another protocol's greeting would pass for an outage.
                if not received and not b"HTTP/".startswith(data[:5]):
                    raise _not_http()
                if (received := received + len(data)) > MAX_ANSWER_BYTES:
                    raise ApiError(status, "unexpected_response", f"the answer is over {MAX_ANSWER_BYTES} bytes")
                http.receive_data(data)
            elif not isinstance(event, h11.InformationalResponse):
                raise _not_http()
    except h11.RemoteProtocolError:
        if http.trailing_data[1]:
            raise ConnectionResetError("the server closed the connection before it had answered") from None
        raise _not_http() from None
    return status, b"".join(parts)


def _not_http() -> ApiError:
    return ApiError(0, "unexpected_response", "the answer was not HTTP")


def _answer_of(method: bytes, status: int, text: bytes) -> Any:
    try:
        answer: Any = None if method in (b"PATCH", b"DELETE") and not text else json.loads(text)
        if 200 <= status < 300:
            return answer
        raise ApiError(status, answer["error"]["code"], answer["error"]["message"])
    except (ValueError, LookupError, TypeError):
        raise ApiError(status, "unexpected_response", "the answer did not come from tracio") from None
