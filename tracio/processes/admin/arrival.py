"""Reading one's own write. A request waits on the event loop, and takes a thread only to ask ClickHouse."""

import asyncio
import contextlib
import time
from operator import attrgetter

from tracio._core.base.errors import Refusal, unavailable
from tracio.base.clock import now_ms
from tracio.events.ingest.writer import START_WAIT_S
from tracio.events.query.lookup import is_indexed, read_events
from tracio.events.query.newest import FLUSH_MS, RECENT_MS
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import Key, Stored
from tracio.events.query.velocity import Counts, TooBusy, velocities
from tracio.processes.admin.state import Admin
from tracio.processes.admin.thread_pools import caller

ARRIVAL_WAIT_S = 2.0
IN_TRANSIT_MS = 5_000  # an event this young may be in one table and not yet in the next
SEARCH_LAG_MS = 1_000  # a search may miss events this young
STORE_POLL_S = 0.05  # another host gives no signal when it has written the event


async def written(admin: Admin, timestamp: int, deadline: float | None = None) -> bool:
    """Waits until ClickHouse has all that this host identified up to `timestamp`. False if that takes too long."""
    deadline = deadline or await _deadline(admin)
    spooled_ms = admin.spooled_by_ms(timestamp)
    while admin.writer.written_until_ms < spooled_ms:
        if time.monotonic() > deadline:
            return False
        if (early_ms := spooled_ms - now_ms()) > 0:
            await asyncio.sleep(early_ms / 1000)
        else:
            await admin.writer.next_round(deadline - time.monotonic())
    return True


async def caught_up(admin: Admin) -> bool:
    return await written(admin, now_ms())


async def searchable(admin: Admin, events: SiteEvents) -> None:
    """Waits until a search finds all but the last second's events, and any that this host has shown."""
    await written(admin, now_ms() - SEARCH_LAG_MS)
    if (key := admin.newest.last_shown.get(events.site.id)) and now_ms() - key.timestamp < IN_TRANSIT_MS:
        with contextlib.suppress(Refusal):  # it may have been erased or lost, and the search goes on without it
            await _arrived(admin, events, key)
        if admin.newest.last_shown.get(events.site.id) == key:
            del admin.newest.last_shown[events.site.id]


async def stored_event(admin: Admin, events: SiteEvents, event_id: str) -> Stored:
    """The event with its updates, from wherever it is. It waits for ClickHouse only if no host can show it."""
    key = _key_of(events, event_id)
    event, is_unwritten = await admin.lookups.run_batched(admin.newest.read, (events, key))
    if event is None:
        return await _arrived(admin, events, key)
    if is_unwritten:
        shown = admin.newest.last_shown
        shown[events.site.id] = max(key, shown.get(events.site.id, key), key=attrgetter("timestamp"))
    is_whole = is_unwritten or not _may_be_in_transit(admin, key) or await admin.lookups.run(is_indexed, events, event)
    return event if is_whole else await _arrived(admin, events, key)


async def written_event(admin: Admin, events: SiteEvents, event_id: str) -> Stored:
    """The event, once ClickHouse has it: a worker that dies can no longer take it away."""
    return await _arrived(admin, events, _key_of(events, event_id))


async def velocity_of(admin: Admin, events: SiteEvents, event: Stored) -> Counts:
    """Of an event that `events` has just read.

    A very busy visitor, address or linked ID is counted in a pool of its own, where it holds up only its like.
    """
    count, request = admin.newest.count, (events, event)
    try:
        counts = await admin.lookups.run_batched(count, request)
    except TooBusy:
        try:
            (counts,) = await admin.lookups.run(count, [request])  # it may have been another of the batch
        except TooBusy:
            (counts,) = await admin.counts.run(count, [request], quickly=False)
    if counts is not None:
        return counts
    await _arrived(admin, events, event.key)
    try:
        return (await admin.lookups.run(velocities, events, [event], quickly=True))[0]
    except TooBusy:
        return (await admin.counts.run(velocities, events, [event]))[0]


async def _deadline(admin: Admin) -> float:
    if admin.writer.is_starting:
        await admin.writer.next_round(START_WAIT_S)
    return time.monotonic() + ARRIVAL_WAIT_S


def _not_found() -> Refusal:
    return Refusal(404, "event_not_found", "no event has this event_id")


def _key_of(events: SiteEvents, event_id: str) -> Key:
    if (key := events.parse(event_id)) is None:
        raise _not_found()
    caller.get().visitor_id = key.visitor_id
    return key


def _may_be_in_transit(admin: Admin, key: Key) -> bool:
    """Only another host's insert can be half done unseen, as this host's files stay in the spool until it ends."""
    return admin.database.is_shared and now_ms() - key.timestamp < IN_TRANSIT_MS


async def _arrived(admin: Admin, events: SiteEvents, key: Key) -> Stored:
    """The event, once it and the earlier ones that its velocity counts have reached ClickHouse."""

    def look(is_last_try: bool) -> Stored | None:
        if events.is_gone(key):
            raise _not_found()
        for event in read_events(events, [key]):
            if is_last_try or now_ms() - key.timestamp > IN_TRANSIT_MS or is_indexed(events, event):
                return event
        admin.newest.wake_other_writers(events.site, key)
        return None

    deadline = await _deadline(admin)
    if now_ms() - key.timestamp < IN_TRANSIT_MS:
        await written(admin, key.timestamp, deadline)
    while True:
        is_due = key.timestamp + FLUSH_MS > admin.writer.written_until_ms or now_ms() - key.timestamp < RECENT_MS
        is_last_try = time.monotonic() > deadline
        if event := await admin.lookups.run(look, is_last_try):
            return event
        if not is_due:
            raise _not_found()
        if is_last_try:
            raise unavailable("the event has not reached the store yet")
        admin.writer.wake()
        await asyncio.sleep(STORE_POLL_S)
