"""The erasure log: the visitors and sites that must not come back, whatever old tokens and backups say."""

import time
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from tracio.files import settled_version_of
from tracio.journal.entries import Entry, Kind, encode, erasure, outliving_tokens
from tracio.journal.rows import FILE
from tracio.journal.store import REST_S, Journal

MAX_UNPURGED = 2_000
FORGOTTEN_PER_WRITE = 5_000
EVENTS_PER_ENTRY = 500


class Erasure(NamedTuple):
    site_id: int
    visitor_id: str  # empty if the whole site is removed
    erased_at: int

    @property
    def is_removal(self) -> bool:
        return not self.visitor_id


class AccountErasure(msgspec.Struct, array_like=True, frozen=True):
    """All that a site had under one linked ID up to a time. The ID is free to come back, and is not kept here."""

    site_id: int
    name_hash: int  # ClickHouse's cityHash64 of the linked ID
    digest: bytes  # its name in Redis
    erased_at: int
    events: tuple[tuple[int, int], ...] = ()  # times and suffixes, so that reads can hide them until the purge
    page: int = 0  # an entry holds only so many

    def entries(self) -> list[Entry]:
        starts = range(0, len(self.events) or 1, EVENTS_PER_ENTRY)
        pages = (self.events[start : start + EVENTS_PER_ENTRY] for start in starts)
        return [msgspec.structs.replace(self, events=some, page=n)._entry() for n, some in enumerate(pages, self.page)]

    def _entry(self) -> Entry:
        key, end = f"{self.erased_at:015}.{self.digest.hex()}.{self.page}", outliving_tokens(self.erased_at)
        return Entry(Kind.ACCOUNT_ERASURE.value, self.site_id, key, encode(self), self.erased_at, end, end)


class ErasureLog:
    """The erasures in this host's journal. Every method may raise JournalUnavailable."""

    def __init__(self, directory: Path) -> None:
        self._journal = Journal.open(directory)
        self._path = directory / FILE
        self._known: dict[Kind, tuple[object, list[Entry]]] = {}

    def add(self, erasures: Iterable[Erasure]) -> list[Entry]:
        self._journal.merge(entries := _entries(erasures))
        return entries

    def among(self, site_id: int, visitor_ids: Iterable[str]) -> set[str]:
        return set(self._journal.get(Kind.ERASURE, site_id, visitor_ids))

    def unpurged(self) -> list[Erasure]:
        """Those whose stored data this host has not yet seen deleted, in order of time; of a backlog, the newest."""
        pending = self._pending(Kind.ERASURE)
        return [Erasure(each.site_id, each.key, each.at) for each in reversed(pending)]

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
        return accounts_in(self._pending(Kind.ACCOUNT_ERASURE))

    def accounts_since(self, site_id: int, since_ms: int) -> list[AccountErasure]:
        """Purged or not, oldest first."""
        return accounts_in(self._journal.scan(Kind.ACCOUNT_ERASURE, site_id, "", f"{since_ms:015}", MAX_UNPURGED))

    def mark_accounts_purged(self, erasures: Iterable[AccountErasure]) -> None:
        self._journal.mark_done(entry for each in erasures for entry in each.entries())

    def _pending(self, kind: Kind) -> list[Entry]:
        """Every query asks, so the journal is opened only if it has changed."""
        version, known = settled_version_of(self._path), self._known.get(kind)
        if known is None or known[0] != version:
            known = self._known[kind] = version, self._journal.pending(kind, MAX_UNPURGED)
        return known[1]


def accounts_in(entries: Iterable[Entry]) -> list[AccountErasure]:
    return [msgspec.msgpack.decode(entry.value, type=AccountErasure) for entry in entries]


def _entries(erasures: Iterable[Erasure]) -> list[Entry]:
    return [erasure(*each) for each in erasures]
