"""The keys of the events that match some filters."""

from collections.abc import Iterator
from operator import attrgetter, gt, lt

from tracio.clock import DAY_MS, HOUR_MS, now_ms
from tracio.events.query.filters import END_OF_TIME_MS, Filters
from tracio.events.query.scope import LOOKUP, MAX_FETCHED_ROWS, SCAN, WINDOWS_MS, SiteEvents
from tracio.events.query.stored import Key, key_of
from tracio.sql import Sql


def find_events(
    events: SiteEvents, filters: Filters, limit: int, oldest_first: bool = False, after: Key | None = None
) -> list[Key]:
    """Up to `limit` matches, each once, in order of time."""
    events.history = None
    if (history := _search_history(events, filters)) is not None:
        place = attrgetter("timestamp", "suffix", "visitor_id")
        beyond = gt if oldest_first else lt
        remaining = (key for key in history if after is None or beyond(place(key), place(after)))
        return sorted(remaining, key=place, reverse=not oldest_first)[:limit]
    found: dict[Key, None] = {}
    for start, end in _stretches(events, filters, oldest_first, after):
        while (wanted := limit - len(found)) > 0:
            order = {"oldest_first": oldest_first, "after": after, "limit": wanted}
            rows = events.query("search", SCAN, filters=filters, start=start, end=end, **order)
            keys = [key_of(row) for row in rows]
            erased = events.erased({key.visitor_id for key in keys})
            found |= dict.fromkeys(key for key in keys if key.visitor_id not in erased)
            if len(keys) < wanted:
                break
            after = keys[-1]
    return list(found)


def visitors_of(events: SiteEvents, linked_id: str, limit: int) -> list[str]:
    everything = {"filters": Filters(linked_id=linked_id), "start": 0, "end": END_OF_TIME_MS}
    return sorted(row["visitor_id"] for row in events.query("linked_visitors", SCAN, **everything, limit=limit))


def _search_history(events: SiteEvents, filters: Filters) -> set[Key] | None:
    """The commonest search: a quiet visitor's events. Its rows stay in `history`, for velocity."""
    visitor_id, start, end = filters.visitor_id, filters.start, min(filters.end, END_OF_TIME_MS)
    if not visitor_id or filters != Filters(visitor_id=visitor_id, start=start, end=filters.end):
        return None
    if events.erased([visitor_id]):
        return set()
    scope = {"column": Sql("visitor_id"), "subjects": [visitor_id], "start": start - max(WINDOWS_MS), "end": end}
    rows = events.query("activity", LOOKUP, **scope, limit=MAX_FETCHED_ROWS)
    if len(rows) == MAX_FETCHED_ROWS:
        return None
    events.history = rows
    return {key_of(row) for row in rows if row["timestamp"] >= start}


def _stretches(
    events: SiteEvents, filters: Filters, oldest_first: bool, after: Key | None
) -> Iterator[tuple[int, int]]:
    """The time range in growing pieces, since the first hour or day of a broad search usually fills its page."""
    start, end = max(filters.start, events.oldest_ms), min(filters.end, END_OF_TIME_MS)
    if after:
        start, end = (max(start, after.timestamp), end) if oldest_first else (start, min(end, after.timestamp))
    for length in () if filters.is_narrow else (HOUR_MS, DAY_MS):
        if oldest_first and start + length < end:
            yield start, start + length
            start += length + 1
        elif not oldest_first and (cut := min(end, now_ms()) - length) > start:
            yield cut, end
            end = cut - 1
    if start <= end:
        yield start, end
