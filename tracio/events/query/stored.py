"""An event as it is read back."""

from collections.abc import Container
from typing import Any, NamedTuple, Self

import msgspec

from tracio._core.events.row import ROW_FORMAT
from tracio._core.events.rows import RowFormat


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


class Stored(msgspec.Struct):
    """A row of `events`, and what backends have set on it since."""

    visitor_id: str
    timestamp: int
    suffix: int
    match: str = ""
    confidence: float = 0.0
    first_seen_at: int = 0
    last_seen_at: int = 0
    joined: str = ""
    degraded: int = 0
    replayed: int = 0
    crowd: int = 0
    agreed: int = 0
    changed: int = 0
    candidate_id: str = ""
    candidate_confidence: float = 0.0
    reasons_hex: str = ""
    screen_width: int = 0
    screen_height: int = 0
    ip_address: str = ""
    claimed_linked_id: str = msgspec.field(default="", name="linked_id")
    claimed_tags: str = msgspec.field(default="", name="tags")
    url: str = ""
    user_agent: str = ""
    os_version: str = ""
    model: str = ""
    gpu_renderer: str = ""
    timezone: str = ""
    probe_numbers: list[int] = []
    probe_values: list[int] = []
    measured: int = 0
    flags: int = 0
    suspect_score: int = 0
    findings: list[int] = []
    finding_points: list[int] = []
    country_code: str = ""
    country_name: str = ""
    city_name: str = ""
    place_timezone: str = ""
    latitude: float = 0.0
    longitude: float = 0.0
    accuracy_km: int = 0
    asn: int = 0
    asn_name: str = ""
    bot_name: str = ""
    bot_provider: str = ""
    bot_category: str = ""
    bot_identity: str = ""
    lineage: int = 0
    related: list[str] = []  # each an ID, a colon and the reason
    updates: dict[str, str] = {}
    version: int = 0

    @classmethod
    def from_row(cls, row: bytes, row_format: RowFormat = ROW_FORMAT) -> Self:
        """One that is still packed, as in the spool."""
        values = row_format.unpack(row)
        values["reasons_hex"] = values.pop("reasons").hex()
        values["related"] = [each.decode() for each in values.get("related", ())]
        return msgspec.convert(with_text(values), cls)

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
    return {name: each.decode(errors="replace") if isinstance(each, bytes) else each for name, each in values.items()}
