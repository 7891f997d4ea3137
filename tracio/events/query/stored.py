"""An event as it is read back."""

from collections.abc import Container
from typing import Any, NamedTuple, Self

import msgspec

from tracio._core.events.row import ROW_FORMAT
from tracio._core.events.rows import RowFormat
from tracio._core.events.table import Row, columns_of

NO_VISITOR = "-" * 20  # in the key of a decision that has no event
COLUMNS = columns_of(Row)
_BINARY = {column.name for column in COLUMNS if column.item_type is bytes}


class Key(NamedTuple):
    visitor_id: str
    timestamp: int
    suffix: int


class Trace(msgspec.Struct, frozen=True):
    """What velocity needs of an event."""

    visitor_id: str
    timestamp: int
    suffix: int
    ip_address: str
    linked_id: str
    country_code: str = ""
    version: int = 0  # of the update that set the linked ID

    @property
    def key(self) -> Key:
        return Key(self.visitor_id, self.timestamp, self.suffix)


class Stored(Row):
    """A row of `events`, and what backends have set on it since."""

    updates: dict[str, str] = msgspec.field(default_factory=dict)
    version: int = 0

    @classmethod
    def from_row(cls, row: bytes, row_format: RowFormat = ROW_FORMAT) -> Self:
        """One that is still packed, as in the spool."""
        return msgspec.convert(with_text(row_format.unpack(row)), cls, strict=False)

    @classmethod
    def absent(cls, key: Key) -> Self:
        """Stands for the event of a decision that has none."""
        return cls(*key, match="new", joined="new", degraded=False)

    @property
    def key(self) -> Key:
        return Key(self.visitor_id, self.timestamp, self.suffix)

    @property
    def named(self) -> set[str]:
        """The other visitors that it names."""
        return {self.candidate_id, *(each.partition(":")[0] for each in self.related)} - {""}

    def unname(self, visitor_ids: Container[str]) -> None:
        self.candidate_id = "" if self.candidate_id in visitor_ids else self.candidate_id
        self.related = [each for each in self.related if each.partition(":")[0] not in visitor_ids]

    @property
    def linked_id(self) -> str:
        return self.updates.get("linked_id", self.claimed_linked_id)

    @property
    def tags(self) -> str:
        return self.updates.get("tags", self.claimed_tags)


def key_of(row: dict[str, Any]) -> Key:
    return Key(row["visitor_id"], row["timestamp"], row["suffix"])


def with_text(values: dict[str, Any]) -> dict[str, Any]:
    """An unpacked row, with its strings as a query gives them."""
    return {name: each if name in _BINARY else _as_text(each) for name, each in values.items()}


def _as_text(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_as_text, value))
    return value.decode(errors="replace") if isinstance(value, bytes) else value
