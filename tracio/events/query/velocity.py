"""Velocity: what an event's visitor, linked ID and address did in the windows that end with it.

A quiet subject's few rows are fetched and counted here, which is quicker. A busy one's are counted by ClickHouse.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

from tracio.clock import DAY_MS
from tracio.events.backends.database import Limits
from tracio.events.query.filters import packed_address
from tracio.events.query.scope import FETCH, LOOKUP, MAX_FETCHED_ROWS, WINDOWS_MS, SiteEvents, few_rows
from tracio.events.query.stored import Key, Stored, Trace, key_of
from tracio.events.query.together import together
from tracio.schema.catalog import DatabaseError
from tracio.sql import Sql

Counts = dict[str, list[int]]  # by measure, a count for each window
Row = dict[str, Any]

MAX_QUICK_ROWS = 50_000
QUICK_ROWS_PER_EVENT = 10_000  # more, for each further event: it may add a granule of every part
TOO_MANY_ROWS = 158  # ClickHouse tells from its index, before it reads any
MAX_KNOWN_BUSY = 10_000

_busy: set[int] = set()  # hashes of subjects whose rows were too many to fetch; it only spares the attempt


class TooBusy(Exception):
    """A subject has too many events to be counted quickly."""


class _Subject(NamedTuple):
    column: str
    of: Callable[[Stored | Trace], str | bytes]
    measures: dict[str, str | None]  # the field whose distinct values each counts; None counts events


_VISITOR = _Subject(
    "visitor_id",
    lambda event: event.visitor_id,
    {"events": None, "distinct_ip": "ip", "distinct_linked_id": "link", "distinct_country": "country"},
)
_ADDRESS = _Subject("address", lambda event: packed_address(event.ip_address), {"ip_events": None})
_LINK = _Subject(
    "linked_id",
    lambda event: event.linked_id,
    {"distinct_visitor_id_by_linked_id": "visitor", "distinct_ip_by_linked_id": "ip"},
)


def velocities(
    events: SiteEvents, page: Sequence[Stored], *, quickly: bool = False, unwritten: Collection[Trace] = ()
) -> list[Counts]:
    """For events that `events` has just read. A subject too busy to count within the limits loses its measures.

    Each of the `unwritten` counts once, whether or not ClickHouse has it by now.
    """
    most_rows = MAX_QUICK_ROWS + QUICK_ROWS_PER_EVENT * (len(page) - 1)
    limits = {**LOOKUP, "max_rows_to_read": most_rows} if quickly else LOOKUP

    def count(subject: _Subject) -> dict[Key, Counts]:
        anchors = [event for event in page if subject.of(event)]
        try:
            counts = _count(events, subject, anchors, limits, unwritten) if anchors else []
        except DatabaseError as error:
            if quickly and error.code == TOO_MANY_ROWS:
                raise TooBusy from None
            if error.is_over_limit:
                return {}
            raise
        return {event.key: counted for event, counted in zip(anchors, counts, strict=True)}

    visitor, address, link = together(*(partial(count, subject) for subject in (_VISITOR, _ADDRESS, _LINK)))
    return [visitor.get(key, {}) | address.get(key, {}) | link.get(key, {}) for key in (event.key for event in page)]


def _count(
    events: SiteEvents, subject: _Subject, anchors: Sequence[Stored], limits: Limits, unwritten: Collection[Trace]
) -> list[Counts]:
    subjects, times = [subject.of(event) for event in anchors], [event.timestamp for event in anchors]
    names, start, end = set(subjects), min(times) + 1 - max(WINDOWS_MS), max(times)
    scope = {
        "column": Sql(subject.column),
        "subjects": subjects,
        "start": start,
        "end": end,
        "days": {time // DAY_MS - back for time in times for back in (0, 1)},
    }
    traces = [each for each in unwritten if start <= each.timestamp <= end and subject.of(each) in names]
    if events.nearby_updates is not None and _busy.isdisjoint(hash((events.site.id, name)) for name in names):
        known = events.history if subject is _VISITOR else None
        rows = known or events.query("activity", FETCH, **scope, limit=few_rows(names))
        if len(rows) < few_rows(names):
            activity = _by_subject(subject, rows, traces, events.nearby_updates)
            return [_tally(subject, activity[name], time) for name, time in zip(subjects, times, strict=True)]
        _note_busy(events, Counter(_name_in(subject, row) for row in rows))
    if subject is _ADDRESS:  # its rows are not grouped by event, and a linked ID means nothing to it
        traces = list({each.key: each for each in traces}.values())
    edges = sorted({time + 1 - window for time in times for window in (0, *WINDOWS_MS)})
    windows = {"times": times, "edges": edges, "windows_ms": WINDOWS_MS}
    extra: dict[str, Any] = {"unwritten": traces, "unwritten_subjects": [subject.of(each) for each in traces]}
    extra["unwritten_times"] = [(0, 0), *(each.key[1:] for each in traces)]  # a lone pair would read as two numbers
    rows = events.query("velocity", limits, **scope, measures=subject.measures, **windows, **extra)
    by_anchor = {row.pop("anchor"): row for row in rows}
    return [by_anchor.get(position, {}) for position in range(len(anchors))]


def _note_busy(events: SiteEvents, fetched: Counter[str | bytes]) -> None:
    if len(_busy) >= MAX_KNOWN_BUSY:
        _busy.clear()
    _busy.update(hash((events.site.id, name)) for name, rows in fetched.items() if rows >= MAX_FETCHED_ROWS)


def _name_in(subject: _Subject, row: Row) -> str | bytes:
    return bytes.fromhex(row["subject"]) if subject is _ADDRESS else row.get("subject") or row["visitor_id"]


def _by_subject(
    subject: _Subject, rows: list[Row], traces: list[Trace], updates: list[Row]
) -> dict[str | bytes, list[Row]]:
    """Each event once, as its latest update leaves it."""
    relinks = [(each["version"], key_of(each), each["value"]) for each in updates if each["field"] == "linked_id"]
    relinks += [(each.version, each.key, each.linked_id) for each in traces if each.version]
    links = {key: linked_id for _, key, linked_id in sorted(relinks)}
    named = [(_name_in(subject, row), row) for row in rows] + [(subject.of(each), _row_of(each)) for each in traces]
    latest = {(name, key_of(row)): row for name, row in sorted(named, key=lambda each: each[1].get("version", 0))}
    activity = defaultdict(list)
    for (name, key), row in latest.items():
        if not row.get("is_retracted"):
            activity[name].append(row | {"visitor": key.visitor_id, "link": links.get(key, row.get("link"))})
    return activity


def _row_of(trace: Trace) -> Row:
    fields = {"ip": trace.ip_address, "link": trace.linked_id, "country": trace.country_code}
    return trace.key._asdict() | fields | {"version": trace.version}


def _tally(subject: _Subject, rows: list[Row], time: int) -> Counts:
    windows = [[row for row in rows if time - length < row["timestamp"] <= time] for length in WINDOWS_MS]
    return {
        measure: [len({row[field] for row in window} - {""} if field else window) for window in windows]
        for measure, field in subject.measures.items()
    }
