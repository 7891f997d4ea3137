"""All that is stored of a visitor or a linked ID, as JSON Lines: each event, with its decisions."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import msgspec

from tracio.decisions.graph.links import links_of
from tracio.decisions.history import Search, all_decisions, events_naming
from tracio.events.present.event import event_of
from tracio.events.query.filters import Filters
from tracio.events.query.lookup import read_events
from tracio.events.query.scope import SiteEvents
from tracio.events.query.search import find_events
from tracio.events.query.stored import Key, Stored

EXPORT_PAGE = 500


def export_pages(events: SiteEvents, filters: Filters, attempted: bool) -> Iterator[bytes]:
    """This blocks."""
    return (_lines(events, page) for page in subject_pages(events, filters, attempted, oldest_first=True))


def subject_pages(events: SiteEvents, filters: Filters, attempted: bool, oldest_first: bool) -> Iterator[list[Stored]]:
    """The matching events. Then, for a linked ID, those on which a decision named it without linking it.

    An attempt on a device that is not the account's may be a stranger's, and comes only with `attempted`.
    """
    linked_id = filters.linked_id
    linked = event_pages(events, lambda after: find_events(events, filters, EXPORT_PAGE, oldest_first, after))
    if not linked_id:
        yield from linked
        return
    devices = {link.visitor_id for link in links_of(events, "account", [linked_id], claimed=False)}
    for page in linked:
        yield [row for row in page if attempted or row.visitor_id in devices or not _is_attempt(row)]
    for page in event_pages(events, lambda after: events_naming(events, linked_id, EXPORT_PAGE, after)):
        others = (row for row in page if row.linked_id != linked_id and filters.visitor_id in (None, row.visitor_id))
        yield [row for row in others if attempted or row.visitor_id in devices]


def _is_attempt(row: Stored) -> bool:
    """Whether only the browser says whose event it is, and a decision then failed to confirm that."""
    decisions = (msgspec.json.decode(row.updates[field]) for field in row.updates.keys() & {"decision", "refusal"})
    return "linked_id" not in row.updates and any(
        each["decision"] != "allow" or each.get("linked_id") == row.linked_id for each in decisions
    )


def event_pages(events: SiteEvents, find: Callable[[Key | None], list[Key]]) -> Iterator[list[Stored]]:
    keys = find(None)
    yield read_events(events, keys)
    while len(keys) == EXPORT_PAGE:
        yield read_events(events, keys := find(keys[-1]))


def _lines(events: SiteEvents, page: list[Stored]) -> bytes:
    decisions = defaultdict(list)
    if decided := [row for row in page if "decision" in row.updates or "refusal" in row.updates]:
        search = Search(visitor_ids={row.visitor_id for row in decided}, timestamps={row.timestamp for row in decided})
        for rows in all_decisions(events, search):
            for decision in (row.presented(events) for row in rows):
                decisions[decision.event_id].append(decision)
    whole = [event_of(events.ids, row) for row in page]
    for event in whole:
        event.tracio.decisions = decisions[event.event_id][::-1] or None
    return msgspec.json.Encoder().encode_lines(whole)
