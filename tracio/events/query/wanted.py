"""A question about the events that ClickHouse may still lack, and one host's answer."""

from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from tracio._core.events.index import BloomFilter, RowIndex
from tracio._core.events.rows import RowFormat
from tracio.events.ingest.unwritten import Unwritten
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import Key, Stored, Trace, key_of, with_text

MAX_MATCHING_ROWS = 2_000  # a subject with more is counted sooner by waiting for the writer

_TRACED = frozenset(("site", *Trace.__struct_fields__))


class UnwrittenQuery(msgspec.Struct):
    keys: list[Key] = []  # these events, whole
    subjects: dict[str, set[str]] = {}  # by column: a trace of each event that has one of these values
    until_ms: int = 0  # and is no later than this
    is_awaited: bool = False  # in ClickHouse, so whoever holds it should write it now


class Found(msgspec.Struct):
    events: list[Stored] = []
    traces: set[Trace] = set()


def find(unwritten: Unwritten, site_id: int, wanted: UnwrittenQuery) -> Found | None:
    """Answers from what this host holds unwritten. None if it cannot tell."""
    if (indexes := unwritten.snapshot()) is None:
        return None
    subjects = {"visitor_id": {key.visitor_id for key in wanted.keys}} if wanted.keys else wanted.subjects
    rows = dict(_matching_rows(indexes, subjects))
    if len(rows) > MAX_MATCHING_ROWS:
        return None
    found, keys = Found(), set(wanted.keys)
    for row, row_format in rows.items():
        values = with_text(row_format.unpack(row, _TRACED))
        if values.pop("site") != site_id:
            continue
        trace = Trace(**values)
        if trace.key in keys:
            found.events.append(Stored.from_row(row, row_format))
        if trace.timestamp <= wanted.until_ms and any(values.get(column) in subjects[column] for column in subjects):
            found.traces.add(trace)
    return found


def unwritten_updates(unwritten: Unwritten, events: SiteEvents, keys: Collection[Key]) -> list[dict[str, Any]]:
    """The rows of `event_updates` that this host's waiting decisions will make for these events."""
    updates = []
    for row, row_format in _matching_rows(unwritten.decisions(), {"visitor_id": {key.visitor_id for key in keys}}):
        values = with_text(row_format.unpack(row))
        is_erased = events.erased_accounts.erasure_of(values["account"].encode(), values["decided_us"] // 1000)
        if values["site"] == events.site.id and key_of(values) in keys and not is_erased:
            fields = {"decision" if values["first_use"] else "refusal": values["summary"]}
            fields |= {"linked_id": values["account"]} if values["confirmed"] else {}
            about = {**key_of(values)._asdict(), "version": values["decided_us"]}
            updates += [{**about, "field": field, "value": value} for field, value in fields.items()]
    return updates


def _matching_rows(indexes: list[RowIndex], subjects: dict[str, set[str]]) -> Iterator[tuple[bytes, RowFormat]]:
    for column, values in subjects.items():
        bloom_filter = BloomFilter(column, values)
        for index in indexes:
            for row in index.find(bloom_filter):
                yield row, index.row_format
