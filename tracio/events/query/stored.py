"""An event as it is read back."""

from typing import Any, NamedTuple

import msgspec


class Key(NamedTuple):
    visitor_id: str
    timestamp: int
    suffix: int


class Stored(msgspec.Struct):
    """A row of `events`, and what backends have set on it since."""

    visitor_id: str
    timestamp: int
    suffix: int
    match: str
    confidence: float
    first_seen_at: int
    last_seen_at: int
    joined: str
    degraded: int
    replayed: int
    crowd: int
    agreed: int
    changed: int
    candidate_id: str
    candidate_confidence: float
    reasons_hex: str
    screen_width: int
    screen_height: int
    ip_address: str
    claimed_linked_id: str = msgspec.field(name="linked_id")
    claimed_tags: str = msgspec.field(name="tags")
    url: str
    user_agent: str
    os_version: str
    model: str
    gpu_renderer: str
    timezone: str
    probe_numbers: list[int]
    probe_values: list[int]
    updates: dict[str, str] = {}
    version: int = 0

    @property
    def key(self) -> Key:
        return Key(self.visitor_id, self.timestamp, self.suffix)

    @property
    def linked_id(self) -> str:
        return self.updates.get("linked_id", self.claimed_linked_id)

    @property
    def tags(self) -> str:
        return self.updates.get("tags", self.claimed_tags)


def key_of(row: dict[str, Any]) -> Key:
    return Key(row["visitor_id"], row["timestamp"], row["suffix"])
