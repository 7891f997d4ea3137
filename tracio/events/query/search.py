"""The keys of the events that match some filters."""

from collections.abc import Iterator

from tracio.base.clock import DAY_MS, HOUR_MS, now_ms
from tracio.events.query.filters import END_OF_TIME_MS, Filters
from tracio.events.query.scope import SCAN, SiteEvents
from tracio.events.query.stored import Key, key_of


def find_events(
    events: SiteEvents, filters: Filters, limit: int, oldest_first: bool = False, after: Key | None = None
) -> list[Key]:
    """Up to `limit` matches, each once, in order of time."""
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
