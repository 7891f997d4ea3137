"""The table `pairs`, the record of what Redis holds a copy of. Every function blocks, and raises DatabaseError.

A row says what one event has made of an account, a visitor and a storage, and its latest version holds. Accounts are
there as digests only, since pairs outlast events. `event_links` has the same ties by name, for searches and the graph.

An account's own rows belong to no visitor. In place of a storage they have LABEL; or else a mailbox's digest or 0, to
say that the account is known, and then they never expire.
"""

import time
from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec

from tracio.base.clock import DAY_MS, HOUR_MS, now_ms
from tracio.events.query.scope import SCAN, SiteEvents
from tracio.events.query.stored import NO_VISITOR, Key
from tracio.stores.clickhouse.schema.spooled import FOREVER_MS, PairState

LABEL = 1

_OWN = Key(NO_VISITOR, FOREVER_MS, 0)


class Tie(msgspec.Struct):
    """All the rows of one account, visitor and storage. A time is an event's, and 0 if there is none."""

    account: int
    visitor_id: str
    storage: int
    first_at: int
    paired_at: int
    trusted_at: int
    provisional_at: int
    touched_at: int  # also by rows that no longer hold
    earliest_us: int  # these three are versions
    provisional_us: int
    labelled_us: int
    is_fraud: int


class Row(NamedTuple):
    account: int
    key: Key
    storage: int
    state: PairState
    version: int


def known_row(account: int, version: int, mailbox: int = 0) -> Row:
    return Row(account, _OWN, mailbox, PairState.KNOWN, version)


def label_row(account: int, version: int, is_fraud: bool) -> Row:
    state = PairState.FRAUD if is_fraud else PairState.LEGITIMATE
    return Row(account, _OWN._replace(timestamp=version // 1000), LABEL, state, version)


def now_us() -> int:
    return time.time_ns() // 1000


def ties_of(events: SiteEvents, accounts: Collection[int]) -> list[Tie]:
    """With each provisional trust settled: it holds if the account was not known before it."""
    ties = msgspec.convert(query(events, "ties", accounts=accounts), list[Tie])
    known = (tie for tie in ties if tie.visitor_id == NO_VISITOR and tie.storage != LABEL)
    known_us = {tie.account: tie.earliest_us for tie in sorted(known, key=lambda tie: -tie.earliest_us)}
    for tie in ties:
        if tie.provisional_at and tie.provisional_us <= known_us.get(tie.account, tie.provisional_us):
            tie.trusted_at = max(tie.trusted_at, tie.provisional_at)
    return ties


def mailbox_of(events: SiteEvents, decided: Key, account: int) -> int:
    """Or 0. A decision comes within an hour of its event, by another host's clock."""
    span = {"start": decided.timestamp - HOUR_MS, "end": decided.timestamp + 2 * HOUR_MS}
    return next((row["mailbox"] for row in query(events, "mailbox", key=decided, account=account, **span)), 0)


def changed_accounts(events: SiteEvents, since_ms: int, after: int, limit: int) -> list[int]:
    rows = query(events, "changed_accounts", since_us=since_ms * 1000, after=after, limit=limit)
    return [row["account"] for row in rows]


def add(events: SiteEvents, rows: Collection[Row]) -> None:
    if rows:
        query(events, "add", rows=rows)


def retract(events: SiteEvents, **chosen: int | str | None) -> None:
    """The rows that have this `account`, `visitor_id` or `storage`, where given."""
    query(events, "change", chosen=chosen, to=None, version=now_us())


def copy_storage(events: SiteEvents, former_id: str, storage: int, visitor_id: str) -> list[int]:
    """Gives a storage's new visitor the storage's rows, and returns their accounts."""
    chosen = {"visitor_id": former_id, "storage": storage}
    accounts = [row["account"] for row in query(events, "accounts_of_storage", chosen=chosen)]
    if accounts:
        query(events, "change", chosen=chosen, to=visitor_id, version=0)
        query(events, "copy_links", chosen=chosen, to=visitor_id)
    return accounts


def release_storage(events: SiteEvents, former_id: str, storage: int) -> None:
    """After `copy_storage`. The former visitor keeps the accounts that another of its storages has confirmed too."""
    query(events, "undo_links", chosen={"visitor_id": former_id, "storage": storage}, version=now_us())
    retract(events, visitor_id=former_id, storage=storage)


def query(events: SiteEvents, name: str, /, **values: Any) -> list[dict[str, Any]]:
    oldest_ms = now_ms() - events.site.pair_days * DAY_MS
    return events.query(f"pairs/{name}", SCAN, oldest_pair=max(oldest_ms, 0), State=PairState, **values)
