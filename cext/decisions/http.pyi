import asyncio
from typing import Any, Protocol

from ..base.errors import Refusal
from ..base.outbox import Outbox

MAX_CONNECTIONS: int
MAX_BUFFERED_BYTES: int

class Request:
    method: bytes
    target: bytes
    headers: list[tuple[bytes, bytes]]
    body: bytes | bytearray
    keep_alive: bool

class _Handler(Protocol):
    def begin_turn(self) -> None: ...
    async def handle(self, connection: Connection, request: Request) -> bytes | Refusal | None: ...

class Listener:
    connections: set[Connection]
    buffered_bytes: int
    is_draining: bool
    def __init__(self, handler: _Handler, outbox: Outbox, idle_timeout_s: float, max_form_bytes: int) -> None: ...
    def __call__(self) -> Any: ...
    def tick(self) -> None: ...

class Connection:
    transport: asyncio.Transport
    async def write(self, data: bytes) -> None: ...
    def close_after_answer(self) -> None: ...
