"""Velocity: what an event's visitor, linked ID and address did in the windows that end with it.

The windows' edges cut time into stretches. ClickHouse sums up each stretch once, however many events are on the page,
and a window is then some stretches together.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, NamedTuple

from tracio.base.clock import DAY_MS, HOUR_MS
from tracio.base.sql import Sql
from tracio.events.query.filters import packed_address
from tracio.events.query.scope import LOOKUP, SiteEvents
from tracio.events.query.stored import Key, Stored, Trace
from tracio.events.query.together import together
from tracio.stores.clickhouse.database import Limits
from tracio.stores.clickhouse.schema.catalog import DatabaseError

Counts = dict[str, list[int]]  # by measure, a count for each window
Row = dict[str, Any]

WINDOWS_MS = (300_000, HOUR_MS, DAY_MS)
MAX_QUICK_ROWS = 50_000
QUICK_ROWS_PER_EVENT = 10_000  # more, for each further event: it may add a granule of every part
TOO_MANY_ROWS = 158  # ClickHouse tells from its index, before it reads any


class TooBusy(Exception):
    """A subject has too many events to be counted quickly."""


class _Subject(NamedTuple):
    column: str
    of: Callable[[Stored | Trace], str | bytes]
    measures: dict[str, str | None]  # the field whose distinct values each counts; None counts events


_VISITOR = _Subject(
    "visitor_id",
    lambda event: event.visitor_id,
    {"events": None, "distinct_ip": "ips", "distinct_linked_id": "links", "distinct_country": "countries"},
)
_ADDRESS = _Subject("address", lambda event: packed_address(event.ip_address), {"ip_events": None})
_LINK = _Subject(
    "linked_id",
    lambda event: event.linked_id,
    {"distinct_visitor_id_by_linked_id": "visitors", "distinct_ip_by_linked_id": "ips"},
)


def velocities(
    events: SiteEvents, page: Sequence[Stored], *, quickly: bool = False, unwritten: Collection[Trace] = ()
) -> list[Counts]:
    """For events that `events` has just read. A subject too busy to count within the limits loses its measures.

    Each of the `unwritten` counts once, whether or not ClickHouse has it by now.
    """
    most_rows = MAX_QUICK_ROWS + QUICK_ROWS_PER_EVENT * (len(page) - 1)
    limits = {**LOOKUP, "max_threads": 1, "max_rows_to_read": most_rows} if quickly else LOOKUP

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
        "subjects": names,
        "start": start,
        "end": end,
        "days": {time // DAY_MS - back for time in times for back in (0, 1)},
    }
    traces = [each for each in unwritten if start <= each.timestamp <= end and subject.of(each) in names]
    if subject is _ADDRESS:  # its rows are not grouped by event, and a linked ID means nothing to it
        traces = list({each.key: each for each in traces}.values())
    edges = sorted({time + 1 - window for time in times for window in (0, *WINDOWS_MS)})
    extra: dict[str, Any] = {"unwritten": traces, "unwritten_subjects": [subject.of(each) for each in traces]}
    extra["unwritten_times"] = [(0, 0), *(each.key[1:] for each in traces)]  # a lone pair would read as two numbers
    stretches = defaultdict(list)
    for row in events.query("velocity", limits, **scope, edges=edges, **extra):
        stretches[bytes.fromhex(row["subject"]) if subject is _ADDRESS else row["subject"]].append(row)
    return [_tally(subject, stretches[name], time) for name, time in zip(subjects, times, strict=True)]


def _tally(subject: _Subject, stretches: list[Row], time: int) -> Counts:
    windows = [[row for row in stretches if time - length < row["stretch"] <= time] for length in WINDOWS_MS]
    return {measure: [_total(window, field) for window in windows] for measure, field in subject.measures.items()}


def _total(window: list[Row], field: str | None) -> int:
    if field is None:
        return sum(row["event_count"] for row in window)
    values = set[str]().union(*(row[field] for row in window))
    return len(values) - ("" in values)
