"""The erasure log: the visitors and sites that must not come back, whatever old tokens and backups say."""

import time
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from tracio.config.nodes import Client
from tracio.journal import sorted_set, stream
from tracio.journal.entries import Entry, Kind, erasure
from tracio.journal.exchange import Exchange
from tracio.journal.store import REST_S, Journal

KEY = sorted_set.KEY
MAX_UNPURGED = 2_000
FORGOTTEN_PER_WRITE = 5_000


class Erasure(NamedTuple):
    site_id: int
    visitor_id: str  # empty if the whole site is removed
    erased_at: int

    @property
    def is_removal(self) -> bool:
        return not self.visitor_id


class ErasureLog:
    """The erasures in this host's journal. All but `exchange` may raise JournalUnavailable."""

    def __init__(self, directory: Path) -> None:
        self._journal = Journal.open(directory)
        self._exchange = Exchange(self._journal)

    def add(self, erasures: Iterable[Erasure]) -> None:
        self._journal.merge(_entries(erasures))

    def among(self, site_id: int, visitor_ids: Iterable[str]) -> set[str]:
        return set(self._journal.get(Kind.ERASURE, site_id, visitor_ids))

    def unpurged(self) -> list[Erasure]:
        """Those whose stored data this host has not yet seen deleted, in order of time; of a backlog, the newest."""
        pending = self._journal.pending(Kind.ERASURE, MAX_UNPURGED)
        return [Erasure(each.site_id, each.key, each.at) for each in reversed(pending)]

    def mark_purged(self, erasures: Collection[Erasure]) -> None:
        """A removed site's other entries in the journal go first."""
        for site_id in (each.site_id for each in erasures if each.is_removal):
            while self._journal.forget_site(site_id, FORGOTTEN_PER_WRITE):
                time.sleep(REST_S)
        self._journal.mark_done(_entries(erasures))

    def exchange(self, client: Client) -> None:
        """Trades the whole journal, of every kind, with one node. A backlog takes several calls."""
        self._exchange(client)


def announce(client: Client, erasures: list[Erasure]) -> None:
    stream.announce(client, _entries(erasures))


def _entries(erasures: Iterable[Erasure]) -> list[Entry]:
    return [erasure(*each) for each in erasures]
