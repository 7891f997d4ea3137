"""The erasure log: the visitors and sites that must not come back, whatever old tokens and backups say."""

import sys
import time
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from tracio.base.clock import now_ms
from tracio.base.files import settled_version_of
from tracio.stores.journal.accounts import AccountErasure, ErasedAccounts, by_site
from tracio.stores.journal.entries import Entry, Kind, erasure
from tracio.stores.journal.rows import FILE
from tracio.stores.journal.store import REST_S, Journal

MAX_UNPURGED = 20_000  # of each kind, that reads hide and the purge sees; `Waiting` tells of more
OVERDUE_MS = 60_000
FORGOTTEN_PER_WRITE = 5_000


class Erasure(NamedTuple):
    site_id: int
    visitor_id: str  # empty if the whole site is removed
    erased_at: int

    @property
    def is_removal(self) -> bool:
        return not self.visitor_id


class Waiting(NamedTuple):
    """The erasures that this host has not yet seen finished."""

    total: int
    overdue: int

    @property
    def trouble(self) -> str:
        if not self.overdue and self.total <= MAX_UNPURGED:
            return ""
        text = f"{self.overdue:,} of the {self.total:,} erasures under way are overdue, so erased data may be on disk"
        return text + (f"; reports may show all but the latest {MAX_UNPURGED:,}" * (self.total > MAX_UNPURGED))


class _Pending(NamedTuple):
    version: object
    account_entries: list[Entry]
    erasures: list[Erasure]
    accounts: list[AccountErasure]
    accounts_by_site: dict[int, ErasedAccounts]


class ErasureLog:
    """The erasures in this host's journal. Every method may raise JournalUnavailable."""

    def __init__(self, directory: Path) -> None:
        self._journal = Journal.open(directory)
        self._path = directory / FILE
        self._known = _Pending(object(), [], [], [], {})

    def add(self, erasures: Iterable[Erasure]) -> list[Entry]:
        self._journal.merge(entries := _entries(erasures))
        return entries

    def among(self, site_id: int, visitor_ids: Iterable[str]) -> set[str]:
        return set(self._journal.get(Kind.ERASURE, site_id, visitor_ids))

    def unpurged(self) -> list[Erasure]:
        """Those whose stored data this host has not yet seen deleted, in order of time; of a backlog, the newest."""
        return self._pending().erasures

    def mark_purged(self, erasures: Collection[Erasure]) -> None:
        """A removed site's other entries in the journal go first."""
        for site_id in (each.site_id for each in erasures if each.is_removal):
            while self._journal.forget_site(site_id, FORGOTTEN_PER_WRITE):
                time.sleep(REST_S)
        self._journal.mark_done(_entries(erasures))

    def add_accounts(self, erasures: Iterable[AccountErasure]) -> list[Entry]:
        self._journal.merge(entries := [entry for each in erasures for entry in each.entries()])
        return entries

    def unpurged_accounts(self) -> list[AccountErasure]:
        """Newest first."""
        return self._pending().accounts

    def unpurged_accounts_by_site(self) -> dict[int, ErasedAccounts]:
        """The same object until they change."""
        return self._pending().accounts_by_site

    def accounts_among(self, site_id: int, digests: Iterable[bytes]) -> set[bytes]:
        """Those that have been erased, however long ago and even if the name is in use again."""
        wanted = msgspec.json.encode([digest.hex() for digest in digests]).decode()
        (found,) = self._journal.row("erased_accounts", (Kind.ACCOUNT_ERASURE, site_id, wanted))
        return set(map(bytes.fromhex, msgspec.json.decode(found)))

    def accounts_since(self, site_id: int, since_ms: int) -> list[AccountErasure]:
        """Purged or not, oldest first."""
        return accounts_in(self._journal.scan(Kind.ACCOUNT_ERASURE, site_id, "", f"{since_ms:015}", sys.maxsize))

    def visitors_since(self, site_id: int, since_ms: int) -> Iterator[str]:
        """Purged or not."""
        after = ""
        while page := self._journal.scan(Kind.ERASURE, site_id, "", after, MAX_UNPURGED):
            yield from (entry.key for entry in page if entry.at >= since_ms)
            after = page[-1].key

    def mark_accounts_purged(self, erasures: Iterable[AccountErasure]) -> None:
        self._journal.mark_done(entry for each in erasures for entry in each.entries())

    def waiting(self) -> Waiting:
        return waiting_in(self._journal)

    def _pending(self) -> _Pending:
        """Every query asks, so the journal is opened only if it has changed."""
        version, known = settled_version_of(self._path), self._known
        if known.version != version:
            visitors, entries = (self._journal.pending(k, MAX_UNPURGED) for k in (Kind.ERASURE, Kind.ACCOUNT_ERASURE))
            if entries != known.account_entries:
                known = _Pending(version, entries, [], accounts := accounts_in(entries), by_site(accounts))
            erasures = [Erasure(each.site_id, each.key, each.at) for each in reversed(visitors)]
            known = self._known = known._replace(version=version, erasures=erasures)
        return known


def waiting_in(journal: Journal) -> Waiting:
    return Waiting(*journal.row("waiting", (Kind.ERASURE, Kind.ACCOUNT_ERASURE, now_ms() - OVERDUE_MS)))


def accounts_in(entries: Iterable[Entry]) -> list[AccountErasure]:
    return [msgspec.msgpack.decode(entry.value, type=AccountErasure) for entry in entries]


def _entries(erasures: Iterable[Erasure]) -> list[Entry]:
    return [erasure(*each) for each in erasures]
