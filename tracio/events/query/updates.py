"""What a backend sets on an event. Rows are only added, so an update costs no mutation and shows at once."""

import time
from collections.abc import Mapping

from tracio.events.query.lookup import updates_of
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import Stored


def update(events: SiteEvents, event: Stored, fields: Mapping[str, str]) -> set[str]:
    """Safe to repeat. With a linked ID, it returns all that backends have ever set on the event."""
    version = max(time.time_ns() // 1000, event.version + 1)  # later than the last, whatever that host's clock said
    events.query("add_updates", None, key=event.key, fields=fields, version=version)
    return _relink(events, event) if "linked_id" in fields else set()


def _relink(events: SiteEvents, event: Stored) -> set[str]:
    """Reads the updates back first: of two that race, the later reader sees both and retracts the loser."""
    history = [row for row in updates_of(events, [event.key]) if row["field"] == "linked_id"]
    linked_ids = {event.claimed_linked_id, *(row["value"] for row in history)} - {""}
    if history and linked_ids:  # there is no history if the visitor was purged meanwhile
        latest = {"current": history[-1]["value"], "version": history[-1]["version"]}
        events.query("add_links", None, key=event.key, ip_address=event.ip_address, linked_ids=linked_ids, **latest)
    return {row["value"] for row in history}
