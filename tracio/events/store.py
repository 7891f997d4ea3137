"""One site's events, as its keys may see them."""

import ipaddress
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter, gt, itemgetter, lt
from typing import Any, NamedTuple

import msgspec

from tracio._core.event import EventIds
from tracio.clock import DAY_MS, HOUR_MS, now_ms
from tracio.config.control import Site
from tracio.events.database import Database, Limits
from tracio.events.queries import Sql
from tracio.events.together import together
from tracio.profiles.erasure import ErasureLog

WINDOWS_MS = (300_000, HOUR_MS, DAY_MS)  # of velocity
MAX_FETCHED_ROWS = 500  # to be counted in Python
END_OF_TIME_MS = 2**16 * DAY_MS - 1  # the last day that `event_addresses` can number
MAX_HIDDEN_FROM_COUNTS = 2_000  # more would pass ClickHouse's limit on a query's length; the purge catches up

# Few threads each, so that however heavy a query is, identification keeps its cores.
# A look-up reads a granule or so of each part, which PREWHERE would only read in two steps.
LOOKUP: Limits = {
    "max_threads": 2,
    "max_execution_time": 2,
    "max_memory_usage": 512 << 20,
    "optimize_move_to_prewhere": 0,
}
SCAN: Limits = {"max_threads": 1, "max_execution_time": 10, "max_memory_usage": 1024 << 20}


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


@dataclass(frozen=True, kw_only=True)
class Filters:
    start: int = 0
    end: int = END_OF_TIME_MS
    visitor_id: str | None = None
    candidate_id: str | None = None
    linked_id: str | None = None
    addresses: tuple[bytes, bytes] | None = None  # the first and the last
    url: str | None = None
    origin: str | None = None
    suspect: bool | None = None

    @property
    def is_narrow(self) -> bool:
        """Whether an index leads straight to the events."""
        is_one_address = self.addresses is not None and self.addresses[0] == self.addresses[1]
        is_address_alone = is_one_address and not (self.candidate_id or self.url or self.origin)
        return bool(self.visitor_id or self.linked_id) or (is_address_alone and self.suspect is None)


def address_range(text: str) -> tuple[bytes, bytes]:
    """The ends of an address or a CIDR range, as `event_addresses` holds them. Raises ValueError."""
    network = ipaddress.ip_network(text, strict=False)
    prefix = bytes(10) + b"\xff\xff" if network.version == 4 else b""
    return prefix + network.network_address.packed, prefix + network.broadcast_address.packed


class SiteEvents:
    """Lasts for one request. Its methods block, and raise DatabaseError."""

    def __init__(self, database: Database, erasures: ErasureLog, site: Site) -> None:
        self.site = site
        self.ids = EventIds(site.hash_key)
        self.oldest_ms = max(now_ms() - site.retention_days * DAY_MS, 0)
        self.nearby_updates: list[dict[str, Any]] | None = None  # see `read`
        self.history: list[dict[str, Any]] | None = None  # see `_search_history`
        self._database = database
        self._erasures = erasures

    def query(self, template: str, limits: Limits | None, /, **values: Any) -> list[dict[str, Any]]:
        visible = {"site": self.site.id, "oldest": self.oldest_ms, "erased": self._being_erased}
        return self._database.query(template, limits, **visible, **values)

    def parse(self, event_id: str) -> Key | None:
        parsed = self.ids.parse(event_id)
        return Key(*parsed) if parsed else None

    def is_gone(self, key: Key) -> bool:
        return key.timestamp < self.oldest_ms or bool(self._erased([key.visitor_id]))

    def read(self, keys: Sequence[Key]) -> list[Stored]:
        """Those of `keys` that exist, in their order.

        One query serves both their own updates and, in `nearby_updates`, those that their velocity needs, if few.
        """
        if not keys:
            return []
        rows, self.nearby_updates = together(
            lambda: self._rows_near(keys, "events"), lambda: self._updates_before(keys)
        )
        found = {event.key: event for event in msgspec.convert(rows, list[Stored])}
        for update in self.updates(keys) if self.nearby_updates is None else self.nearby_updates:
            if event := found.get(key_of(update)):
                event.updates[update["field"]], event.version = update["value"], update["version"]
        erased = self._erased({name for e in found.values() for name in (e.visitor_id, e.candidate_id) if name})
        for event in found.values():
            if event.candidate_id in erased:
                event.candidate_id = ""
        return [found[key] for key in keys if key in found and key.visitor_id not in erased]

    def updates(self, keys: Collection[Key]) -> list[dict[str, Any]]:
        """Oldest first."""
        return sorted((row for row in self._rows_near(keys, "updates") if key_of(row) in keys), key=_by_version)

    def is_indexed(self, event: Stored) -> bool:
        address, linked_id = address_range(event.ip_address)[0], event.claimed_linked_id
        rows = self.query("is_indexed", LOOKUP, key=event.key, address=address, linked_id=linked_id)
        return any(row["is_indexed"] for row in rows)

    def search(self, filters: Filters, limit: int, oldest_first: bool = False, after: Key | None = None) -> list[Key]:
        """Up to `limit` matches, each once, in order of time."""
        self.history = None
        if (history := self._search_history(filters)) is not None:
            place = attrgetter("timestamp", "suffix", "visitor_id")
            beyond = gt if oldest_first else lt
            remaining = (key for key in history if after is None or beyond(place(key), place(after)))
            return sorted(remaining, key=place, reverse=not oldest_first)[:limit]
        found: dict[Key, None] = {}
        for start, end in self._stretches(filters, oldest_first, after):
            while (wanted := limit - len(found)) > 0:
                order = {"oldest_first": oldest_first, "after": after, "limit": wanted}
                rows = self.query("search", SCAN, filters=filters, start=start, end=end, **order)
                keys = [key_of(row) for row in rows]
                erased = self._erased({key.visitor_id for key in keys})
                found |= dict.fromkeys(key for key in keys if key.visitor_id not in erased)
                if len(keys) < wanted:
                    break
                after = keys[-1]
        return list(found)

    def visitors_of(self, linked_id: str, limit: int) -> list[str]:
        everything = {"filters": Filters(linked_id=linked_id), "start": 0, "end": END_OF_TIME_MS}
        return sorted(row["visitor_id"] for row in self.query("linked_visitors", SCAN, **everything, limit=limit))

    def _erased(self, visitor_ids: Collection[str]) -> set[str]:
        return self._erasures.among(self.site.id, visitor_ids)

    @cached_property
    def _being_erased(self) -> list[str]:
        pending = (each for each in self._erasures.unpurged() if each.site_id == self.site.id and not each.is_removal)
        return [each.visitor_id for each in pending][-MAX_HIDDEN_FROM_COUNTS:]

    def _search_history(self, filters: Filters) -> set[Key] | None:
        """The commonest search: a quiet visitor's events. Its rows stay in `history`, for velocity."""
        visitor_id, start, end = filters.visitor_id, filters.start, min(filters.end, END_OF_TIME_MS)
        if not visitor_id or filters != Filters(visitor_id=visitor_id, start=start, end=filters.end):
            return None
        if self._erased([visitor_id]):
            return set()
        scope = {"column": Sql("visitor_id"), "subjects": [visitor_id], "start": start - max(WINDOWS_MS), "end": end}
        rows = self.query("activity", LOOKUP, **scope, limit=MAX_FETCHED_ROWS)
        if len(rows) == MAX_FETCHED_ROWS:
            return None
        self.history = rows
        return {key_of(row) for row in rows if row["timestamp"] >= start}

    def _updates_before(self, keys: Collection[Key]) -> list[dict[str, Any]] | None:
        visitor_ids, times = {key.visitor_id for key in keys}, [key.timestamp for key in keys]
        span = {"timestamps": None, "start": min(times) - max(WINDOWS_MS), "end": max(times)}
        rows = self.query("updates", LOOKUP, visitor_ids=visitor_ids, **span, limit=MAX_FETCHED_ROWS)
        return sorted(rows, key=_by_version) if len(rows) < MAX_FETCHED_ROWS else None

    def _rows_near(self, keys: Collection[Key], template: str) -> list[dict[str, Any]]:
        """Two plain lists use the primary key on every server. They may let in a few rows that were not asked for."""
        visitor_ids, timestamps = {key.visitor_id for key in keys}, {key.timestamp for key in keys}
        return self.query(template, LOOKUP, visitor_ids=visitor_ids, timestamps=timestamps)

    def _stretches(self, filters: Filters, oldest_first: bool, after: Key | None) -> Iterator[tuple[int, int]]:
        """The time range in growing pieces, since the first hour or day of a broad search usually fills its page."""
        start, end = max(filters.start, self.oldest_ms), min(filters.end, END_OF_TIME_MS)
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


_by_version = itemgetter("version", "value")


def key_of(row: dict[str, Any]) -> Key:
    return Key(row["visitor_id"], row["timestamp"], row["suffix"])
