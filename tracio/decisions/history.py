"""Decisions and pairs as ClickHouse has them. Every function here blocks, and raises DatabaseError."""

import time
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import msgspec

from tracio.events.backends.database import Limits
from tracio.events.query.scope import SCAN, SiteEvents
from tracio.events.query.stored import Key, key_of
from tracio.events.shapes import Outcome, RecordedDecision

PAGE = 2_000

Position = tuple[int, int]  # a decision's time in microseconds, and its event's suffix


class Search(NamedTuple):
    start_ms: int = 0
    visitor_ids: Collection[str] = ()
    timestamps: Collection[int] = ()
    linked_id: str | None = None
    decision: Outcome | None = None
    rule: str | None = None


class Row(msgspec.Struct):
    visitor_id: str
    timestamp: int
    suffix: int
    decided_us: int
    floor: Outcome
    trusted: int
    summary: str
    inputs: str

    @property
    def position(self) -> Position:
        return self.decided_us, self.suffix

    def presented(self, events: SiteEvents) -> RecordedDecision:
        about = {
            "event_id": events.ids.format(self.visitor_id, self.timestamp, self.suffix),
            "visitor_id": self.visitor_id,
            "trusted": bool(self.trusted),
            "inputs": msgspec.json.decode(self.inputs or "null"),
        }
        return msgspec.convert(msgspec.json.decode(self.summary) | about, RecordedDecision)


class PairRow(msgspec.Struct):
    linked_id: str
    visitor_id: str
    is_confirmed: int
    confirmed_at: int
    touched_at: int


def find_decisions(events: SiteEvents, search: Search, limit: int, before: Position | None = None) -> list[Row]:
    return msgspec.convert(_query(events, "decisions", search=search, limit=limit, before=before), list[Row])


def all_decisions(events: SiteEvents, search: Search) -> Iterator[list[Row]]:
    """In pages, newest first."""
    before = None
    while page := find_decisions(events, search, PAGE, before):
        yield page
        if len(page) < PAGE:
            return
        before = page[-1].position


def events_naming(events: SiteEvents, linked_id: str, limit: int, after: Key | None) -> list[Key]:
    return [key_of(row) for row in _query(events, "events_of_account", linked_id=linked_id, limit=limit, after=after)]


def visitors_naming(events: SiteEvents, linked_id: str, limit: int) -> list[str]:
    return [row["visitor_id"] for row in _query(events, "visitors_of_account", linked_id=linked_id, limit=limit)]


def changed_accounts(events: SiteEvents, since_ms: int, after: str, limit: int) -> list[str]:
    rows = _query(events, "changed_accounts", since_us=since_ms * 1000, after=after, limit=limit)
    return [row["linked_id"] for row in rows]


def pairs_of(events: SiteEvents, linked_ids: Collection[str], since_ms: int = 0, visitor_id: str = "") -> list[PairRow]:
    """Those too that no longer hold."""
    rows = _query(events, "pairs", linked_ids=linked_ids, since_us=since_ms * 1000, visitor_id=visitor_id)
    return msgspec.convert(rows, list[PairRow])


def undo_pair(events: SiteEvents, visitor_id: str, linked_id: str) -> None:
    _query(events, "undo_pair", None, visitor_id=visitor_id, linked_id=linked_id, now_us=time.time_ns() // 1000)


def _query(events: SiteEvents, name: str, limits: Limits | None = SCAN, /, **values: Any) -> list[dict[str, Any]]:
    return events.query(f"decisions/{name}", limits, **values)
