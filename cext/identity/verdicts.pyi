from typing import TypeVar

from ..events.event_id import EventIds
from ..events.table import Row

_Row = TypeVar("_Row", bound=Row)

def find_verdict(verdicts: list[bytes], timestamp: int, suffix: int) -> bytes | None: ...
def read_verdict(row_type: type[_Row], ids: EventIds, visitor_id: str, verdict: bytes) -> tuple[_Row, str]: ...
