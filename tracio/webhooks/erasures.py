"""Keeps erased visitors out of the queue, whichever host erased them."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from tracio.journal.entries import Kind
from tracio.journal.store import Journal
from tracio.webhooks.queue import LOCK_WAIT_S, Message, Queue

ENTRIES_PER_SWEEP = 2_000


class Erasures:
    """Its methods may raise JournalUnavailable."""

    def __init__(self, directory: Path, queue: Queue) -> None:
        self._journal = Journal(directory, LOCK_WAIT_S)
        self._queue = queue
        self._salt = self._seq = 0

    def among(self, messages: Iterable[Message]) -> set[tuple[int, str]]:
        """The sites and IDs of the erased."""
        by_site = defaultdict(set)
        for message in messages:
            by_site[message.site_id].add(message.visitor_id)
        return {(site, each) for site, ids in by_site.items() for each in self._journal.get(Kind.ERASURE, site, ids)}

    def sweep(self) -> bool:
        """Acts on some of the journal's new entries, and returns whether more are waiting."""
        state = self._journal.state()
        if state.salt != self._salt or state.head < self._seq:
            self._salt, self._seq = state.salt, 0
        if state.head == self._seq:
            return False
        if self._queue.is_empty():
            self._queue.erase([])
            self._seq = state.head
            return False
        rows = self._journal.since(self._seq, ENTRIES_PER_SWEEP)
        if erased := [(entry.site_id, entry.key) for _, entry in rows if entry.kind == Kind.ERASURE]:
            self._queue.erase(erased)
        self._seq = rows[-1][0] if rows else state.head
        return len(rows) == ENTRIES_PER_SWEEP
