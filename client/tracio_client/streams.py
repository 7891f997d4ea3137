"""Bytes to and from a server, by a blocking socket or by asyncio. Both raise OSError, and `timeout_s` bounds a wait."""

from __future__ import annotations

import asyncio
import socket
import ssl
from collections.abc import Awaitable, Coroutine
from typing import Any, NamedTuple, Protocol, TypeVar

T = TypeVar("T")

READ_BYTES = 65_536


class Address(NamedTuple):
    host: str
    port: int
    tls: ssl.SSLContext | None
    source: tuple[str, int] | None


class Stream(Protocol):
    @staticmethod
    def loop() -> asyncio.AbstractEventLoop | None:
        """The event loop that a stream opened now is tied to."""

    @classmethod
    async def open(cls, address: Address, timeout_s: float) -> Stream: ...

    async def send(self, data: bytes, timeout_s: float) -> None: ...

    async def receive(self, timeout_s: float) -> bytes:
        """Empty once the server has closed."""

    def close(self) -> None: ...


class BlockingStream:
    """Its coroutines never suspend, so `run_blocking` can run them, and their callers, without an event loop."""

    def __init__(self, connected: socket.socket) -> None:
        self._socket = connected

    @staticmethod
    def loop() -> None:
        return None

    @classmethod
    async def open(cls, address: Address, timeout_s: float) -> Stream:
        connected = socket.create_connection((address.host, address.port), timeout_s, address.source)
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return cls(address.tls.wrap_socket(connected, server_hostname=address.host) if address.tls else connected)

    async def send(self, data: bytes, timeout_s: float) -> None:
        self._socket.settimeout(timeout_s)
        self._socket.sendall(data)

    async def receive(self, timeout_s: float) -> bytes:
        self._socket.settimeout(timeout_s)
        return self._socket.recv(READ_BYTES)

    def close(self) -> None:
        self._socket.close()


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    try:
        work.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    raise RuntimeError("a blocking call waited for an event loop")


class AsyncioStream:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @staticmethod
    def loop() -> asyncio.AbstractEventLoop:
        return asyncio.get_running_loop()

    @classmethod
    async def open(cls, address: Address, timeout_s: float) -> Stream:
        opening = asyncio.open_connection(address.host, address.port, ssl=address.tls, local_addr=address.source)
        return cls(*await _within(timeout_s, opening))

    async def send(self, data: bytes, timeout_s: float) -> None:
        if self._writer.is_closing():  # uvloop would raise RuntimeError
            raise ConnectionResetError("the server closed the connection")
        self._writer.write(data)
        await _within(timeout_s, self._writer.drain())

    async def receive(self, timeout_s: float) -> bytes:
        return await _within(timeout_s, self._reader.read(READ_BYTES))

    def close(self) -> None:
        self._writer.transport.abort()  # `close` would wait for a server that may never read again


async def _within(timeout_s: float, work: Awaitable[T]) -> T:
    try:
        return await asyncio.wait_for(work, timeout_s)
    except asyncio.TimeoutError:  # which is no OSError before Python 3.11
        raise TimeoutError("timed out") from None
