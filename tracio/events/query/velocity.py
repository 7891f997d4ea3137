"""Velocity: what an event's visitor, linked ID and address did in the windows that end with it.

A quiet subject's few rows are fetched and counted here, which is quicker. A busy one's are counted by ClickHouse.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from tracio.clock import DAY_MS
from tracio.events.backends.database import Limits
from tracio.events.query.filters import address_range
from tracio.events.query.scope import LOOKUP, MAX_FETCHED_ROWS, WINDOWS_MS, SiteEvents
from tracio.events.query.stored import Key, Stored, key_of
from tracio.events.query.together import together
from tracio.schema.catalog import DatabaseError
from tracio.sql import Sql

Counts = dict[str, list[int]]  # by measure, a count for each window
Row = dict[str, Any]

MAX_QUICK_ROWS = 50_000
TOO_MANY_ROWS = 158  # ClickHouse tells from its index, before it reads any
_QUICK: Limits = {**LOOKUP, "max_rows_to_read": MAX_QUICK_ROWS}


class TooBusy(Exception):
    """A subject has too many events to be counted quickly."""


class _Subject(NamedTuple):
    column: str
    of: Callable[[Stored], str | bytes]
    measures: dict[str, str | None]  # the field whose distinct values each counts; None counts events


_VISITOR = _Subject(
    "visitor_id",
    lambda event: event.visitor_id,
    {"events": None, "distinct_ip": "ip", "distinct_linked_id": "link", "distinct_country": "country"},
)
_ADDRESS = _Subject("address", lambda event: address_range(event.ip_address)[0], {"ip_events": None})
_LINK = _Subject(
    "linked_id",
    lambda event: event.linked_id,
    {"distinct_visitor_id_by_linked_id": "visitor", "distinct_ip_by_linked_id": "ip"},
)


def velocities(events: SiteEvents, page: Sequence[Stored], *, quickly: bool = False) -> list[Counts]:
    """For events that `events` has just read. A subject too busy to count within the limits loses its measures."""
    limits = _QUICK if quickly else LOOKUP

    def count(subject: _Subject) -> dict[Key, Counts]:
        anchors = {event.key: event for event in page if subject.of(event)}
        try:
            counts = _count(events, subject, list(anchors.values()), limits) if anchors else []
        except DatabaseError as error:
            if quickly and error.code == TOO_MANY_ROWS:
                raise TooBusy from None
            if error.is_over_limit:
                return {}
            raise
        return dict(zip(anchors, counts, strict=True))

    visitor, address, link = together(*(partial(count, subject) for subject in (_VISITOR, _ADDRESS, _LINK)))
    return [visitor.get(key, {}) | address.get(key, {}) | link.get(key, {}) for key in (event.key for event in page)]


def _count(events: SiteEvents, subject: _Subject, anchors: Sequence[Stored], limits: Limits) -> list[Counts]:
    subjects, times = [subject.of(event) for event in anchors], [event.timestamp for event in anchors]
    scope = {
        "column": Sql(subject.column),
        "subjects": subjects,
        "start": min(times) + 1 - max(WINDOWS_MS),
        "end": max(times),
        "address_days": [
            (time // DAY_MS - back, name) for name, time in zip(subjects, times, strict=True) for back in (0, 1)
        ],
    }
    if events.nearby_updates is not None:
        known = events.history if subject is _VISITOR else None
        rows = known or events.query("activity", LOOKUP, **scope, limit=MAX_FETCHED_ROWS)
        if len(rows) < MAX_FETCHED_ROWS:
            activity = _by_subject(subject, rows, events.nearby_updates)
            return [_tally(subject, activity[name], time) for name, time in zip(subjects, times, strict=True)]
    edges = sorted({time + 1 - window for time in times for window in (0, *WINDOWS_MS)})
    rows = events.query(
        "velocity", limits, **scope, measures=subject.measures, times=times, edges=edges, windows_ms=WINDOWS_MS
    )
    by_anchor = {row.pop("anchor"): row for row in rows}
    return [by_anchor.get(position, {}) for position in range(len(anchors))]


def _by_subject(subject: _Subject, rows: list[Row], updates: list[Row]) -> dict[str | bytes, list[Row]]:
    """Each event once, as its latest update leaves it."""
    links = {key_of(update): update["value"] for update in updates if update["field"] == "linked_id"}
    latest = {(row.get("subject"), key_of(row)): row for row in sorted(rows, key=lambda row: row.get("version", 0))}
    activity = defaultdict(list)
    for (name, key), row in latest.items():
        if not row.get("is_retracted"):
            row |= {"visitor": key.visitor_id, "link": links.get(key, row.get("link"))}
            activity[bytes.fromhex(row["subject"]) if subject is _ADDRESS else name or key.visitor_id].append(row)
    return activity


def _tally(subject: _Subject, rows: list[Row], time: int) -> Counts:
    windows = [[row for row in rows if time - length < row["timestamp"] <= time] for length in WINDOWS_MS]
    return {
        measure: [len({row[field] for row in window} - {""} if field else window) for window in windows]
        for measure, field in subject.measures.items()
    }
