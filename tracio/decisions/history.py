"""Decisions and pairs as ClickHouse has them. Every function here blocks, and raises DatabaseError."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from tracio.events.query.scope import SCAN, SiteEvents
from tracio.events.query.stored import Key, key_of
from tracio.events.shapes import Outcome, RecordedDecision
from tracio.stores.clickhouse.database import Limits

PAGE = 2_000
MAX_CARRIED_ACCOUNTS = 10_000  # as many as Redis keeps of one visitor
ACCOUNTS_PER_QUERY = 100
_RETRACTED, _CARRIED = 1, 2  # a link's is_retracted

Position = tuple[int, int]  # a decision's time in microseconds, and its event's suffix


class Search(NamedTuple):
    start_ms: int = 0
    visitor_ids: Collection[str] = ()
    timestamps: Collection[int] = ()
    linked_id: str | None = None
    decision: Outcome | None = None
    rule: str | None = None
    is_reviewed: bool | None = None  # by an analyst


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


def changed_accounts(events: SiteEvents, since_ms: int, after: str, limit: int) -> list[str]:
    rows = _query(events, "changed_accounts", since_us=since_ms * 1000, after=after, limit=limit)
    return [row["linked_id"] for row in rows]


def pairs_of(events: SiteEvents, linked_ids: Collection[str], since_ms: int = 0, visitor_id: str = "") -> list[PairRow]:
    """Those too that no longer hold."""
    rows = _query(events, "pairs", linked_ids=linked_ids, since_us=since_ms * 1000, visitor_id=visitor_id)
    return msgspec.convert(rows, list[PairRow])


def undo_pair(events: SiteEvents, visitor_id: str, linked_id: str) -> None:
    _query(events, "undo_pair", None, visitor_id=visitor_id, linked_id=linked_id, now_us=time.time_ns() // 1000)


def carry_pairs(events: SiteEvents, former_id: str, visitor_id: str, lineage: int) -> list[str]:
    """Gives a storage's new visitor the accounts that the storage has confirmed, and returns them.

    The former visitor keeps those that another of its storages has confirmed too.
    """
    rows = _query(events, "accounts_of_visitor", visitor_id=former_id, limit=MAX_CARRIED_ACCOUNTS)
    if not rows or events.erased([former_id, visitor_id]):
        return []
    own_rows = _query(events, "events_of_lineage", visitor_id=former_id, lineage=lineage)
    own_events, suffix = {(row["timestamp"], row["suffix"]) for row in own_rows}, lineage & 0xFFFFFFFF
    accounts, carried = [row["linked_id"] for row in rows], []
    for start in range(0, len(accounts), ACCOUNTS_PER_QUERY):
        batch = accounts[start : start + ACCOUNTS_PER_QUERY]
        known = {row.linked_id for row in pairs_of(events, batch, 0, visitor_id)}
        for linked_id, links in _standing_links(events, former_id, batch).items():
            own = [
                link["timestamp"]
                for link in links
                if (link["timestamp"], link["suffix"]) in own_events
                or (link["state"], link["suffix"]) == (_CARRIED, suffix)
            ]
            if own and linked_id not in known:
                _add_carried(events, Key(visitor_id, max(own), suffix), linked_id)
            if len(own) == len(links):
                undo_pair(events, former_id, linked_id)
            carried += [linked_id] if own else []
    return carried


def _standing_links(events: SiteEvents, visitor_id: str, linked_ids: list[str]) -> dict[str, list[dict[str, Any]]]:
    """By account, the links that confirm its pair: neither retracted nor undone."""
    rows = _query(events, "links", visitor_id=visitor_id, linked_ids=linked_ids)
    undone_us = {
        row["linked_id"]: row["changed_us"] for row in sorted(rows, key=itemgetter("changed_us")) if row["is_undoing"]
    }
    standing = defaultdict(list)
    for row in rows:
        if row["state"] != _RETRACTED and row["changed_us"] > undone_us.get(row["linked_id"], 0):
            standing[row["linked_id"]].append(row)
    return standing


def _add_carried(events: SiteEvents, key: Key, linked_id: str) -> None:
    """The update is how a later split of the same storage finds the account."""
    now_us = time.time_ns() // 1000
    events.query("add_updates", None, key=key, fields={"carried": linked_id}, version=now_us)
    _query(events, "carry_pair", None, linked_id=linked_id, now_us=now_us, **key._asdict())


def _query(events: SiteEvents, name: str, limits: Limits | None = SCAN, /, **values: Any) -> list[dict[str, Any]]:
    return events.query(f"decisions/{name}", limits, **values)
