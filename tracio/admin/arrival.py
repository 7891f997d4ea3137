"""Reading one's own write. A request waits on the event loop, and takes a thread only to ask ClickHouse."""

import asyncio
import time

from tracio._core.base.errors import Refusal, unavailable
from tracio._core.base.limits import BATCH_MS
from tracio.admin.lanes import caller
from tracio.admin.office import Office
from tracio.clock import now_ms
from tracio.events.query.lookup import is_indexed, read_events
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import Stored

ARRIVAL_WAIT_S = 2.0
FLUSH_MS = BATCH_MS + 25  # by then every worker has spooled what it had
IN_TRANSIT_MS = 5_000  # an event this young may be in one table and not yet in the next
RECENT_MS = 60_000  # an event this young may still be in another host's spool
SEARCH_LAG_MS = 1_000  # a search may miss events this young
WRITER_POLL_S = 0.005
STORE_POLL_S = 0.05


async def written(office: Office, timestamp: int, deadline: float | None = None) -> bool:
    """Waits until ClickHouse has all that this host identified up to `timestamp`. False if that takes too long."""
    deadline = deadline or time.monotonic() + ARRIVAL_WAIT_S
    spooled_ms = min(timestamp, now_ms()) + FLUSH_MS  # the time may come from another host's clock
    while office.writer.written_until_ms < spooled_ms:
        if time.monotonic() > deadline:
            return False
        if now_ms() >= spooled_ms:
            office.writer.hurry()
        await asyncio.sleep(max((spooled_ms - now_ms()) / 1000, WRITER_POLL_S))
    return True


async def stored_event(office: Office, events: SiteEvents, event_id: str) -> Stored:
    """The event, once it and the earlier ones that its velocity counts have arrived."""
    not_found = Refusal(404, "event_not_found", "no event has this event_id")
    if (key := events.parse(event_id)) is None:
        raise not_found
    caller.get().visitor_id = key.visitor_id

    def look(is_last_try: bool) -> Stored | None:
        if events.is_gone(key):
            raise not_found
        for event in read_events(events, [key]):
            if is_last_try or now_ms() - key.timestamp > IN_TRANSIT_MS or is_indexed(events, event):
                return event
        return None

    deadline = time.monotonic() + ARRIVAL_WAIT_S
    if now_ms() - key.timestamp < IN_TRANSIT_MS:
        await written(office, key.timestamp, deadline)
    while True:
        is_due = key.timestamp + FLUSH_MS > office.writer.written_until_ms or now_ms() - key.timestamp < RECENT_MS
        is_last_try = time.monotonic() > deadline
        if event := await office.lookups.run(look, is_last_try):
            return event
        if not is_due:
            raise not_found
        if is_last_try:
            raise unavailable("the event has not reached the store yet")
        office.writer.hurry()
        await asyncio.sleep(STORE_POLL_S)
