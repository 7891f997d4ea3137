"""All that is stored of a visitor or a linked ID, as JSON Lines: each event with its decisions, and then the rest."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from tracio.decisions import labels, pair_table
from tracio.decisions.graph.links import Links
from tracio.decisions.history import Search, all_decisions, events_naming
from tracio.decisions.labels import Label, may_be_a_strangers, with_verdicts
from tracio.decisions.lists.entries import ListEntry
from tracio.decisions.lists.store import SiteLists
from tracio.decisions.pair_changes import number_of
from tracio.events.present.event import event_of
from tracio.events.query.filters import Filters
from tracio.events.query.lookup import read_events
from tracio.events.query.scope import SiteEvents
from tracio.events.query.search import find_events
from tracio.events.query.stored import NO_VISITOR, Key, Stored
from tracio.events.shapes import Event, RecordedDecision, Shape
from tracio.privacy.entries import holding_inputs, of_own_mailboxes

EXPORT_PAGE = 500

_encode_lines = msgspec.json.Encoder().encode_lines


class Remainder(Shape):
    """What belongs to no event or decision."""

    linked_id: str | None
    known: bool
    labels: list[Label]
    list_entries: list[ListEntry]


def export_pages(events: SiteEvents, lists: SiteLists, filters: Filters, attempted: bool) -> Iterator[bytes]:
    """This blocks."""
    linked_id, entries, count = None if filters.visitor_id else filters.linked_id, dict[str, ListEntry](), 0

    def lines(items: list[Any], decisions: Iterable[RecordedDecision]) -> bytes:
        nonlocal count
        count += len(items)
        inputs = (each.inputs for each in decisions if each.inputs and linked_id in (None, each.linked_id))
        entries.update((entry.id, entry) for entry in holding_inputs(lists, inputs))
        return _encode_lines(items)

    for page in subject_pages(events, filters, attempted, oldest_first=True):
        whole = _with_decisions(events, page)
        yield lines(whole, (decision for event in whole for decision in event.tracio.decisions or ()))
    given, is_known = [], False
    if linked_id:
        for rows in all_decisions(events, Search(visitor_ids=[NO_VISITOR], linked_id=linked_id)):
            found = (replace(row.presented(events), review=review) for row, review in with_verdicts(events, rows))
            own = [each for each in found if attempted or not may_be_a_strangers(events.site, each)]
            yield lines(own, own)
        entries.update((entry.id, entry) for entry in of_own_mailboxes(events, lists, [linked_id]))
        given = [each for each in labels.of_account(events, linked_id) if not (each.by_verdict and count)]
        ties = pair_table.ties_of(events, [number_of(events.site, linked_id)])
        is_known = any(tie.visitor_id == NO_VISITOR and not tie.labelled_us for tie in ties)
    if given or entries or (is_known and not count):
        yield _encode_lines([Remainder(linked_id, is_known, given, list(entries.values()))])


def subject_pages(events: SiteEvents, filters: Filters, attempted: bool, oldest_first: bool) -> Iterator[list[Stored]]:
    """The matching events. Then, for a linked ID, those on which a decision named it without linking it.

    An attempt on a device that is not the account's may be a stranger's, and comes only with `attempted`.
    """
    linked_id = filters.linked_id
    linked = event_pages(events, lambda after: find_events(events, filters, EXPORT_PAGE, oldest_first, after))
    if not linked_id:
        yield from linked
        return
    devices = {link.visitor_id for link in Links(events).of("account", [linked_id])}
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


def _with_decisions(events: SiteEvents, page: list[Stored]) -> list[Event]:
    decisions = defaultdict(list)
    if decided := [row for row in page if "decision" in row.updates or "refusal" in row.updates]:
        search = Search(visitor_ids={row.visitor_id for row in decided}, timestamps={row.timestamp for row in decided})
        for rows in all_decisions(events, search):
            for decision in (row.presented(events) for row in rows):
                decisions[decision.event_id].append(decision)
    whole = [event_of(events.ids, row) for row in page]
    for event in whole:
        event.tracio.decisions = decisions[event.event_id][::-1] or None
    return whole
