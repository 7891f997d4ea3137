"""What an erasure needs to know of some accounts, in the same few queries however many they are."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tracio.events.query.scope import SCAN, SiteEvents
from tracio.events.query.stored import Trace
from tracio.stores.journal.accounts import AccountErasure, Mark, alias_of, hashed, spellings_of

MAX_JOURNALED_EVENTS = 100_000  # of one request; beyond them, reads look for the accounts' events in ClickHouse


class FoundAccount(NamedTuple):
    erasure: AccountErasure
    events_by_visitor: dict[str, list[Mark]]


def visitors_of(events: SiteEvents, linked_ids: Sequence[str], each: int) -> dict[str, list[str]]:
    """By linked ID, up to `each` of those that have an event, a decision or a pair with it."""
    found: dict[str, list[str]] = {linked_id: [] for linked_id in linked_ids}
    for row in events.query("account_visitors", SCAN, linked_ids=linked_ids, each=each):
        found[row["linked_id"]].append(row["visitor_id"])
    return found


def find_accounts(
    events: SiteEvents,
    digests: Mapping[str, bytes],
    until_ms: int,
    visitors_each: int,
    unwritten: Iterable[Trace],
    is_whole: bool,
) -> list[FoundAccount]:
    """`digests` has each linked ID's name in Redis. Unless ClickHouse `is_whole`, more events may yet arrive there."""
    linked_ids = list(digests)
    names = [*linked_ids, *map(alias_of, digests.values())]
    hashes = dict(zip(names, (row["hash"] for row in events.query("name_hash", SCAN, names=names)), strict=True))
    rows = events.query("account_events", SCAN, linked_ids=linked_ids, until=until_ms, limit=MAX_JOURNALED_EVENTS)
    rows_by_hash = defaultdict(list)
    for row in rows:
        rows_by_hash[row["name_hash"]].append(row)
    for trace in unwritten:
        rows_by_hash[hashes[trace.linked_id]].append(trace.key._asdict())
    accounts = []
    for linked_id, visitor_ids in visitors_of(events, linked_ids, visitors_each).items():
        by_visitor: dict[str, list[Mark]] = {each: [] for each in visitor_ids}
        for row in rows_by_hash[hashes[linked_id]]:
            by_visitor.setdefault(row["visitor_id"], []).append((row["timestamp"], row["suffix"]))
        erasure = AccountErasure(
            site_id=events.site.id,
            name_hash=hashes[linked_id],
            digest=digests[linked_id],
            erased_at=until_ms,
            events=tuple(mark for marks in by_visitor.values() for mark in marks),
            has_more=not is_whole or len(rows) == MAX_JOURNALED_EVENTS,
            alias_hash=hashes[alias_of(digests[linked_id])],
            exact=hashed(linked_id.encode()),
            spellings=spellings_of(linked_id),
        )
        accounts.append(FoundAccount(erasure, by_visitor))
    return accounts
