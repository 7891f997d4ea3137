from collections.abc import Awaitable
from typing import Any, Protocol

from tracio.control.document import Control, Site
from tracio.decisions.keys import KeysBySite
from tracio.decisions.meters import DecisionMeters
from tracio.decisions.sources import Record, Sources
from tracio.events.ingest.row_log import RowLog

from ..base.errors import Refusal
from ..identity.erased import ErasedVisitors
from .http import Connection, Request

MAX_RECORDED_REFUSALS: int

class _Process(Protocol):
    def refresh(self) -> Control: ...
    def admit(self, control: Control, authorization: bytes) -> tuple[Site, int | None, Record]: ...
    def pass_on(self, connection: Connection, request: Request) -> Awaitable[bytes | Refusal | None]: ...
    def refusal_for(self, error: Exception) -> Refusal: ...

class _Relay(Protocol):
    def hear(self, site: Site, visitor_id: str, answer: bytes) -> None: ...

class DecisionService:
    def __init__(
        self,
        process: _Process,
        keys: KeysBySite,
        sources: Sources,
        erased: ErasedVisitors,
        rows: RowLog,
        meters: DecisionMeters,
        relay: _Relay,
    ) -> None: ...
    def begin_turn(self) -> None: ...
    async def handle(self, connection: Connection, request: Request) -> Any: ...
