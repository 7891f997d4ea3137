"""Finds what belongs to erased accounts, for the reads that hide it and the purge that deletes it."""

from typing import Any

import msgspec

from tracio.base.sql import Sql, template
from tracio.stores.journal.accounts import ErasedAccounts, without

MAX_LISTED_EVENTS = 50_000  # in the text of a query; ClickHouse finds more than that sooner by itself

Span = tuple[int, int]  # of events' times
ALL_TIME: Span = 0, 2**62


class AccountsSql:
    """Pieces of SQL. None holds a name, and none grows in its number of terms with the accounts."""

    def __init__(self, site_id: int, accounts: ErasedAccounts) -> None:
        self._site_id = site_id
        self._accounts = accounts

    def __bool__(self) -> bool:
        return bool(self._accounts)

    def erased_at(self, column: str) -> Sql:
        """When the account in that column was erased, or 0."""
        return self._render("erased_at", column=column, until=self._accounts.until_by_hash)

    def named(self, column: str, clock: str = "timestamp") -> Sql:
        """Whether the column held one of the accounts by the time of its erasure. Other clocks count microseconds."""
        return self._render("named", column=column, clock=clock)

    def paired(self) -> Sql:
        """Whether a row of `pairs` was one of the accounts' by the time of its erasure."""
        return self._render("paired", until=self._accounts.until_by_digest)

    def own_events(self, span: Span = ALL_TIME) -> Sql:
        """A query of the times and suffixes of the accounts' events."""
        return self._render("own_events", span=span)

    def is_not_own(self, span: Span) -> Sql:
        """A condition on a row's event. Like the one above, it is only right while the purge is unfinished."""
        listed = self._accounts.events_between(*span)
        is_listed = self._accounts.lists_all_events and len(listed) <= MAX_LISTED_EVENTS
        return self._render("is_not_own", listed=listed if is_listed else None, span=span)

    def _render(self, name: str, /, **values: Any) -> Sql:
        return Sql(template(__package__, f"erased/{name}").render(site=self._site_id, accounts=self, **values))


def unnamed_updates(accounts: ErasedAccounts, updates: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """As the purge will leave them: without the accounts' decisions, and without their names in verdicts."""
    if not accounts:
        return updates
    kept = []
    for update in updates:
        value, stored_ms = update["value"].encode(), update["version"] // 1000
        if update["field"] == "review":
            update["value"] = without(value, accounts.cut_from_review(value, stored_ms)).decode()
        elif update["field"] in ("decision", "refusal") and accounts.erasure_of(_account_in(value), stored_ms):
            continue
        kept.append(update)
    return kept


def _account_in(decision: bytes) -> bytes:
    return str(msgspec.json.decode(decision).get("linked_id") or "").encode()
