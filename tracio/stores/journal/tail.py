"""Follows this host's journal, for whatever keeps something in step with it."""

from typing import NamedTuple

from tracio.stores.journal.entries import Entry
from tracio.stores.journal.rows import State
from tracio.stores.journal.store import Journal


class Changes(NamedTuple):
    entries: list[Entry]  # deletions too, in the order in which this host learned them
    is_restart: bool  # the file was replaced, so these begin at its first entry
    has_more: bool
    state: State


class Tail:
    """Its methods may raise JournalUnavailable."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._salt = self._seq = 0

    def read(self, limit: int) -> Changes:
        state = self._journal.state()
        is_restart = state.salt != self._salt or state.head < self._seq
        seq = 0 if is_restart else self._seq
        rows = self._journal.since(seq, limit) if state.head > seq else []
        has_more, last = len(rows) == limit, rows[-1][0] if rows else 0
        self._salt, self._seq = state.salt, last if has_more else max(last, state.head)
        return Changes([entry for _, entry in rows], is_restart, has_more, state)

    def skip(self) -> bool:
        """To the end. Returns whether that passed anything."""
        state, before = self._journal.state(), (self._salt, self._seq)
        self._salt, self._seq = state.salt, state.head
        return (self._salt, self._seq) != before
