"""The list entries that hold an account's mailboxes and facts. Every function blocks."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from tracio.decisions import pair_table
from tracio.decisions.keys import mailbox_digest
from tracio.decisions.lists.entries import ListEntry
from tracio.decisions.lists.store import SiteLists
from tracio.decisions.lists.values import InvalidEntry, read_email, spelt_fact
from tracio.decisions.pair_changes import number_of
from tracio.events.query.scope import SCAN, SiteEvents
from tracio.events.query.stored import NO_VISITOR

PERSONAL_KINDS = ("email", "fact")
PAGE = 10_000


def holding_inputs(lists: SiteLists, inputs: Iterable[Mapping[str, Any]]) -> list[ListEntry]:
    """For the mailboxes and facts of some decisions."""
    values = set()
    for each in inputs:
        values |= {("fact", spelt_fact(*fact)) for fact in (each.get("facts") or {}).items()}
        values |= {("email", each["email"]["normalized"])} if each.get("email") else set()
    return lists.holding(values)


def of_own_mailboxes(events: SiteEvents, lists: SiteLists, linked_ids: Collection[str]) -> list[ListEntry]:
    """A linked ID may be an address. An imported one is stored as a hash, for which only the trust list is searched."""
    addresses = []
    for linked_id in linked_ids:
        with suppress(InvalidEntry):
            addresses.append(("email", read_email(linked_id)))
    found = lists.holding(addresses)
    if lists.find("trust", "email", limit=1):
        ties = pair_table.ties_of(events, [number_of(events.site, each) for each in linked_ids])
        own = {tie.storage.to_bytes(8) for tie in ties if tie.visitor_id == NO_VISITOR}
        for page in lists.pages("trust", "email", None):
            found += [entry for entry in page if mailbox_digest(events.site, entry.value) in own]
    return found


def of_accounts(events: SiteEvents, lists: SiteLists, linked_ids: Collection[str]) -> list[ListEntry]:
    """Those that are theirs alone: not `plan=free`, nor an address that someone else has also given."""
    if not linked_ids or not any(lists.find(kind=kind, limit=1) for kind in PERSONAL_KINDS):
        return []
    own = {entry.id: entry for entry in of_own_mailboxes(events, lists, linked_ids)}
    given, after = dict[str, ListEntry](), ""
    while rows := events.query("decisions/given", SCAN, accounts=linked_ids, after=after, limit=PAGE):
        inputs = (msgspec.json.decode(row["given"]) for row in rows)
        given |= {entry.id: entry for entry in holding_inputs(lists, inputs) if entry.id not in own}
        after = rows[-1]["given"]
    return [*own.values(), *(entry for entry in given.values() if not _is_shared(events, entry, linked_ids))]


def _is_shared(events: SiteEvents, entry: ListEntry, linked_ids: Collection[str]) -> bool:
    name, _, value = entry.value.partition("=") if entry.kind == "fact" else ("normalized", "", entry.value)
    place = {"parent": "facts" if entry.kind == "fact" else "email", "name": name}
    return bool(events.query("decisions/given_by_others", SCAN, accounts=linked_ids, value=value, **place))
