"""Events by their keys, with what backends have set on them."""

from collections.abc import Collection, Iterable, Sequence
from operator import itemgetter
from typing import Any

import msgspec

from tracio.events.query.erased import unnamed_updates
from tracio.events.query.filters import packed_address
from tracio.events.query.scope import LOOKUP, SiteEvents
from tracio.events.query.stored import COLUMNS, Key, Stored, key_of
from tracio.events.query.together import together

_by_version = itemgetter("version", "value")


def read_events(
    events: SiteEvents,
    keys: Sequence[Key],
    unwritten: Iterable[Stored] = (),
    unwritten_updates: Iterable[dict[str, Any]] = (),
) -> list[Stored]:
    """Those of `keys` that exist, in ClickHouse or among the `unwritten`, in their order."""
    if not keys:
        return []
    found = {
        event.key: msgspec.structs.replace(event, updates={})
        for event in unwritten
        if not events.erased_accounts.own(event.key[1:], event.claimed_linked_id)
    }
    if written := [key for key in keys if key not in found]:
        rows, updates = together(lambda: _rows_near(events, written, "events"), lambda: updates_of(events, keys))
        found |= {event.key: event for event in msgspec.convert(rows, list[Stored], strict=False)}
    else:
        updates = updates_of(events, keys)
    for update in sorted([*updates, *unwritten_updates], key=_by_version):
        if event := found.get(key_of(update)):
            event.updates[update["field"]], event.version = update["value"], update["version"]
    erased = events.erased({name for e in found.values() for name in (e.visitor_id, *e.named)})
    for event in found.values():
        event.unname(erased)
    return [found[key] for key in keys if key in found and key.visitor_id not in erased]


def updates_of(events: SiteEvents, keys: Collection[Key]) -> list[dict[str, Any]]:
    """Oldest first."""
    wanted = set(keys)
    rows = [row for row in _rows_near(events, keys, "updates") if key_of(row) in wanted]
    return sorted(unnamed_updates(events.erased_accounts, rows), key=_by_version)


def is_indexed(events: SiteEvents, event: Stored) -> bool:
    address, linked_id = packed_address(event.ip_address), event.claimed_linked_id
    rows = events.query("is_indexed", LOOKUP, key=event.key, address=address, linked_id=linked_id)
    return any(row["is_indexed"] for row in rows)


def _rows_near(events: SiteEvents, keys: Collection[Key], template: str) -> list[dict[str, Any]]:
    """Asks by a list of visitors and one of times, which the primary key serves. A few other rows may match too."""
    visitor_ids, timestamps = {key.visitor_id for key in keys}, {key.timestamp for key in keys}
    return events.query(template, LOOKUP, visitor_ids=visitor_ids, timestamps=timestamps, columns=COLUMNS)
