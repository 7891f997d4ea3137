"""Decisions and relations as ClickHouse has them. Every function here blocks, and raises DatabaseError."""

import time
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import msgspec

from tracio.base.clock import HOUR_MS
from tracio.events.query.scope import SCAN, SiteEvents
from tracio.events.query.stored import NO_VISITOR, Key, key_of
from tracio.events.shapes import Outcome, RecordedDecision
from tracio.stores.clickhouse.database import Limits

PAGE = 2_000

Position = tuple[int, int]  # a decision's time in microseconds, and its event's suffix

_COLUMNS = {("visitor", "id"): "visitor_id", ("account", "id"): "account", ("email", "normalized"): "mailbox"}


class Search(NamedTuple):
    start_ms: int = 0
    visitor_ids: Collection[str] = ()
    timestamps: Collection[int] = ()
    linked_id: str | None = None
    decision: Outcome | None = None
    rule: str | None = None
    is_settled: bool | None = None  # a review, by a verdict or by the backend
    is_oldest_first: bool = False
    action: str | None = None


class Row(msgspec.Struct):
    visitor_id: str
    timestamp: int
    suffix: int
    decided_us: int
    floor: Outcome
    trusted: int
    summary: str
    inputs: str
    label: str = ""  # see labels.py

    @property
    def position(self) -> Position:
        return self.decided_us, self.suffix

    def presented(self, events: SiteEvents) -> RecordedDecision:
        own_id, has_event = (
            events.ids.format(self.visitor_id, self.timestamp, self.suffix),
            self.visitor_id != NO_VISITOR,
        )
        about = {
            "event_id": own_id if has_event else None,
            "visitor_id": self.visitor_id if has_event else None,
            "decision_id": None if has_event else own_id,
            "trusted": bool(self.trusted),
            "inputs": msgspec.json.decode(self.inputs or "null"),
        }
        return msgspec.convert(msgspec.json.decode(self.summary) | about, RecordedDecision)


class Judged(msgspec.Struct):
    visitor_id: str
    timestamp: int
    suffix: int
    decided_us: int
    inputs: str = ""
    mark_hex: str = ""


class Relation(msgspec.Struct):
    visitor_id: str
    other_id: str
    reason: str
    first_at: int
    last_at: int


def find_decisions(events: SiteEvents, search: Search, limit: int, before: Position | None = None) -> list[Row]:
    return msgspec.convert(_query(events, "decisions", search=search, limit=limit, before=before), list[Row])


def all_decisions(events: SiteEvents, search: Search) -> Iterator[list[Row]]:
    """In pages."""
    before = None
    while page := find_decisions(events, search, PAGE, before):
        yield page
        if len(page) < PAGE:
            return
        before = page[-1].position


def first_decision(events: SiteEvents, key: Key) -> Row | None:
    """On that event, and not a refusal to decide it again. It may be by another host's clock."""
    search = Search(max(key.timestamp - HOUR_MS, 0), [key.visitor_id], [key.timestamp], is_oldest_first=True)
    return next((row for page in all_decisions(events, search) for row in page if row.suffix == key.suffix), None)


def alike_decisions(
    events: SiteEvents, own: Row, fields: Collection[tuple[str, ...]], since_ms: int, limit: int
) -> list[Judged]:
    """The latest up to that one which have an account, and the same values in these fields of their inputs."""
    chosen = {"own": own, "fields": fields, "columns": _COLUMNS, "since_us": max(since_ms, 0) * 1000, "limit": limit}
    return msgspec.convert(_query(events, "alike", **chosen), list[Judged])


def events_naming(events: SiteEvents, linked_id: str, limit: int, after: Key | None) -> list[Key]:
    return [key_of(row) for row in _query(events, "events_of_account", linked_id=linked_id, limit=limit, after=after)]


def judged_decisions(
    events: SiteEvents, since_ms: int, limit: int, *, with_inputs: bool = True, are_erased: bool = False
) -> Iterator[list[Judged]]:
    """In pages, oldest first, each with its inputs or else its mark."""
    after, chosen = (max(since_ms, 0) * 1000, 0), {"with_inputs": with_inputs, "are_erased": are_erased}
    while page := msgspec.convert(_query(events, "judged", after=after, limit=limit, **chosen), list[Judged]):
        yield page
        if len(page) < limit:
            return
        after = page[-1].decided_us, page[-1].suffix


def relations(events: SiteEvents, since_ms: int, limit: int) -> Iterator[list[Relation]]:
    after = "", ""
    while page := msgspec.convert(
        _query(events, "relations", since=since_ms, after=after, limit=limit), list[Relation]
    ):
        yield page
        if len(page) < limit:
            return
        after = page[-1].visitor_id, f"{page[-1].other_id}:{page[-1].reason}"


def undo_links(events: SiteEvents, visitor_id: str, linked_id: str) -> None:
    _query(events, "undo_links", None, visitor_id=visitor_id, linked_id=linked_id, now_us=time.time_ns() // 1000)


def _query(events: SiteEvents, name: str, limits: Limits | None = SCAN, /, **values: Any) -> list[dict[str, Any]]:
    return events.query(f"decisions/{name}", limits, **values)
