"""The audit log: who changed, exported or erased what. It goes through the spool, so it needs no live ClickHouse."""

import secrets
from collections.abc import Callable, Iterable
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from tracio.base.clock import DAY_MS, now_ms
from tracio.control.document import Site
from tracio.decisions.keys import account_digest
from tracio.decisions.rules.changes import EARLIER_RULES
from tracio.events.query.scope import SCAN, SiteEvents
from tracio.stores.clickhouse.schema.spooled import AUDIT_ROWS
from tracio.stores.clickhouse.schema.tables import AUDIT_LOG_DAYS
from tracio.stores.journal.accounts import without
from tracio.stores.journal.erasures import ErasureLog
from tracio.stores.journal.store import JournalUnavailable

ERASE = "erase"

_NO_VISITOR = bytes(20)

Subjects = Iterable[tuple[str, str]]  # each a kind and a value


class AuditEntry(msgspec.Struct):
    time: int
    suffix: int
    author: str
    deed: str  # the action, under the name of its column
    note: str
    kinds: list[str]
    subjects: list[str]  # empty where erased, and for earlier rules


class Place(NamedTuple):
    time: int
    suffix: int


class AuditLog:
    def __init__(self, append: Callable[[bytes], None], erasures: ErasureLog) -> None:
        self._append = append
        self._erasures = erasures

    def add(self, site: Site, author: str, action: str, subjects: Subjects = (), note: str = "") -> None:
        """Of what is or was erased it keeps only a keyed hash, which confirms the entry to someone who has the name."""
        start, subjects = (site.id, _NO_VISITOR, now_ms(), secrets.randbits(32), author, action), list(subjects)
        erased = set(subjects) if action == ERASE else self._erased_among(site, subjects)
        for kind, value in subjects or [("", "")]:
            shown = "" if (kind, value) in erased else _masked(kind, value)
            self._append(AUDIT_ROWS.pack(*start, kind, shown, _digest(site, value), note))

    def _erased_among(self, site: Site, subjects: list[tuple[str, str]]) -> set[tuple[str, str]]:
        visitor_ids = [value for kind, value in subjects if kind == "visitor"]
        accounts = {account_digest(site, value): value for kind, value in subjects if kind == "account"}
        try:
            visitors = self._erasures.among(site.id, visitor_ids) if visitor_ids else set()
            digests = self._erasures.accounts_among(site.id, accounts) if accounts else set()
        except JournalUnavailable:  # any of them may be
            visitors, digests = set(visitor_ids), set(accounts)
        return {("visitor", each) for each in visitors} | {("account", accounts[each]) for each in digests}


def find_audit_entries(events: SiteEvents, subject: str, limit: int, before: Place | None = None) -> list[AuditEntry]:
    """Newest first, and of every subject if none is given. This blocks."""
    digest = _digest(events.site, subject) if subject else None
    start = now_ms() - AUDIT_LOG_DAYS * DAY_MS
    wanted = {"digest": digest, "start": start, "before": before, "limit": limit}
    rows = events.query("audit_log", SCAN, earlier_rules=EARLIER_RULES, **wanted)
    audit_entries = msgspec.convert(rows, list[AuditEntry])
    if accounts := events.erased_accounts:
        for entry in audit_entries:
            entry.note = without(note := entry.note.encode(), accounts.cut_from_text(note, entry.time)).decode()
            entry.subjects = ["" if accounts.erasure_of(each.encode(), entry.time) else each for each in entry.subjects]
    return audit_entries


def rules_at(events: SiteEvents, time_ms: int) -> str:
    """As they were just before that time, as far as the log knows. This blocks."""
    rows = events.query("earlier_rules", SCAN, start=time_ms, earlier_rules=EARLIER_RULES)
    return str(rows[0]["text"]) if rows else events.site.rules


def _masked(kind: str, value: str) -> str:
    """No erasure names a mailbox or a fact, so the log never holds one. A search finds it by its hash."""
    if kind == "email":
        return f"…@{value.rpartition('@')[2]}"
    return f"{value.partition('=')[0]}=…" if kind == "fact" else value


def _digest(site: Site, value: str) -> int:
    hashed = blake2b(value.encode(errors="replace"), key=site.hash_key, person=b"audit log", digest_size=8)
    return int.from_bytes(hashed.digest()) >> 1
