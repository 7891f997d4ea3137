"""Reads events and counts their velocity without waiting for the writers, for several requests at once.

The hosts are asked for what they have not written before ClickHouse is, so no event falls between the two. A query
costs much the same for one event as for dozens, which is why requests share them.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import msgspec

from tracio._core.base.limits import BATCH_MS
from tracio.base.clock import now_ms
from tracio.base.shared_memory import SharedMemory
from tracio.control.document import Site
from tracio.control.registry import Registry
from tracio.events.ingest.spool import Spool
from tracio.events.ingest.unwritten import INDEXED, Unwritten
from tracio.events.ingest.writer import Writer
from tracio.events.query.hosts import OtherHosts
from tracio.events.query.lookup import read_events
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import Key, Stored, Trace
from tracio.events.query.velocity import Counts, velocities
from tracio.events.query.wanted import Found, UnwrittenQuery, find, unwritten_updates
from tracio.stores.clickhouse.database import Database

FLUSH_MS = BATCH_MS + 25  # by then every worker has spooled what it had
RECENT_MS = 60_000  # an event this young may still be in another host's spool
LATE_ROW_MS = 5_000  # a busy worker may spool a row this long after its time
MANY_TRACES = 200  # an insert costs less than counting more, read after read


class Newest:
    """Its methods block. The requests of one call are for one site."""

    def __init__(self, registry: Registry, database: Database, writer: Writer, shared: SharedMemory) -> None:
        self.last_shown: dict[int, Key] = {}  # by site, of the events that were read unwritten; the event loop's
        self._writer = writer
        self._shared = shared
        self._unwritten = Unwritten(Spool(registry.settings.directory), shared)
        self._others = OtherHosts(registry, self._find_here) if database.is_shared else None

    def read(self, requests: Sequence[tuple[SiteEvents, Key]]) -> list[tuple[Stored | None, bool]]:
        """Each event, if it can be had now, and whether a host still held it."""
        events = requests[0][0].anew()
        keys = [key for key in {key for _, key in requests} if key.timestamp >= events.oldest_ms]
        unwritten = self._find_events(events, keys)
        found = {event.key: event for event in read_events(events, keys, unwritten, self.decided(events, keys))}
        held = {event.key for event in unwritten}
        return [(_copy(found[key]) if key in found else None, key in held) for _, key in requests]

    def count(self, requests: Sequence[tuple[SiteEvents, Stored]], *, quickly: bool = True) -> Sequence[Counts | None]:
        """Each event's velocity, or None if that must wait until ClickHouse has the event. Raises TooBusy."""
        events, page = requests[0][0].anew(), [event for _, event in requests]
        traces = self._find_traces(events, page)
        if traces is None:
            return [None] * len(page)
        return velocities(events, page, quickly=quickly, unwritten=traces)

    def decided(self, events: SiteEvents, keys: Collection[Key]) -> list[dict[str, Any]]:
        """What this host's decisions will show on these events, once ClickHouse has them."""
        if all(cells.last_open_ms + LATE_ROW_MS < self._writer.written_until_ms for cells in self._shared.logs):
            return []
        return unwritten_updates(self._unwritten, events, keys)

    def unwritten_of(self, site_id: int, linked_ids: Iterable[str]) -> set[Trace] | None:
        """The events of these accounts that this host still holds; None if it cannot tell."""
        found = find(
            self._unwritten, site_id, UnwrittenQuery(subjects={"linked_id": set(linked_ids)}, until_ms=now_ms())
        )
        return found.traces if found else None

    def wake_other_writers(self, site: Site, awaited: Key) -> None:
        if self._others and _may_be_elsewhere(awaited):
            self._others.ask(site, UnwrittenQuery([awaited], is_awaited=True))

    def close(self) -> None:
        if self._others:
            self._others.close()

    def _find_events(self, events: SiteEvents, keys: list[Key]) -> list[Stored]:
        here = [key for key in keys if self._may_be_here(key)]
        found = (self._find_here(events.site.id, UnwrittenQuery(here)) if here else None) or Found()
        missing = {key for key in keys if _may_be_elsewhere(key)} - {event.key for event in found.events}
        answers = self._others.ask(events.site, UnwrittenQuery(list(missing))) if self._others and missing else None
        return [event for each in (found, *(answers or ())) for event in each.events]

    def _find_traces(self, events: SiteEvents, page: list[Stored]) -> set[Trace] | None:
        subjects = {column: {getattr(event, column) for event in page} - {""} for column in INDEXED}
        wanted = UnwrittenQuery(subjects=subjects, until_ms=max(event.timestamp for event in page))
        traces = {_relinked(event) for event in page if "linked_id" in event.updates}
        if any(self._may_be_here(event.key) for event in page):
            if (found := self._find_here(events.site.id, wanted)) is None:
                return None
            traces |= found.traces
        if self._others and any(_may_be_elsewhere(event.key) for event in page):
            if (answers := self._others.ask(events.site, wanted)) is None:
                return None
            traces = traces.union(*(each.traces for each in answers))
        erased = events.erased({trace.visitor_id for trace in traces})
        return {trace for trace in traces if trace.timestamp >= events.oldest_ms and trace.visitor_id not in erased}

    def _find_here(self, site_id: int, wanted: UnwrittenQuery) -> Found | None:
        found = find(self._unwritten, site_id, wanted)
        if found is None or len(found.traces) > MANY_TRACES or (wanted.is_awaited and found.events):
            self._writer.wake()
        return found

    def _may_be_here(self, key: Key) -> bool:
        """The event, or an earlier one."""
        return key.timestamp + FLUSH_MS > self._writer.written_until_ms or now_ms() - key.timestamp < LATE_ROW_MS


def _may_be_elsewhere(key: Key) -> bool:
    return now_ms() - key.timestamp < RECENT_MS


def _copy(event: Stored) -> Stored:
    """A request may change its own."""
    return msgspec.structs.replace(event, updates=dict(event.updates))


def _relinked(event: Stored) -> Trace:
    """An event counts under the linked ID that it shows, even if ClickHouse has yet to learn of that."""
    return Trace(*event.key, event.ip_address, event.linked_id, event.country_code, event.version + 1)
