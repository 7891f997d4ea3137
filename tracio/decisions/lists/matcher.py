"""Tells which entries hold a visit. It follows the journal in small steps on the event loop, and so needs no lock."""

import asyncio
import time
from collections import defaultdict
from functools import lru_cache
from itertools import cycle
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import msgspec

from tracio._core.decisions.entries import BUCKETS, EntryTable, candidates_of
from tracio.base.clock import now_ms
from tracio.base.files import settled_version_of, version_of
from tracio.decisions.lists.entries import GROUP_DIGITS, ID, Terms, Values, facts_of, group_of, hasher_of
from tracio.decisions.lists.kinds import ValueKind
from tracio.decisions.lists.values import ListName
from tracio.stores.journal.entries import Entry, Kind
from tracio.stores.journal.follower import CAUGHT_UP_AFTER_MS
from tracio.stores.journal.rows import FILE
from tracio.stores.journal.store import Journal, JournalUnavailable
from tracio.stores.journal.tail import Tail

ENTRIES_PER_STEP = 300
POLL_S = 0.1
LOCKED_POLL_S = 0.01
MAX_LAG_S = 1.2  # beyond it, the journal is asked directly
ASK_WAIT_S = 0.1  # for a writer's commit, which then holds up the loop
ASK_REST_S = 0.5  # after a wait in vain, no other is begun

terms_of = lru_cache(maxsize=4096)(Terms)  # the entries of an import share one


class Match(NamedTuple):
    list: ListName
    kind: ValueKind
    id: str
    value: str
    note: str


class Matcher:
    def __init__(self, directory: Path) -> None:
        self._followed, self._asked = Journal(directory, wait_s=0), Journal(directory, ASK_WAIT_S)
        self._tables: dict[int, EntryTable] = defaultdict(EntryTable)  # by site ID
        self._tail = Tail(self._followed)
        self._current_until = self._impatient_until = 0.0
        self._version: object = None  # of the journal's file, when memory last had all of it
        self._settled_version: object = None  # the same, if no later change can go unseen
        self._has_joined = False  # whether this host has once had all that Redis has
        self._buckets = cycle(range(BUCKETS))

    def match(self, site_id: int, values: Values) -> list[Match]:
        """The entries in force that hold any of the values, blocks first. Raises JournalUnavailable if in doubt."""
        if time.monotonic() > self._current_until:
            journal = self._followed if time.monotonic() < self._impatient_until else self._asked
            try:
                return self._ask(journal, site_id, values)
            except JournalUnavailable:
                self._impatient_until = time.monotonic() + ASK_REST_S
                raise
        if (table := self._tables.get(site_id)) is None:
            return []
        candidates = candidates_of(hasher_of(site_id), _known(*table.groups), values)
        if not (found := table.among(candidates)):
            return []
        now = now_ms()
        return sorted(_match(key.hex(), candidates[key], each.note) for key, each in found if each.expires_at > now)

    async def follow(self) -> None:
        while True:
            if rest_s := self.step():
                bucket, now = next(self._buckets), now_ms()
                for table in self._tables.values():
                    table.sweep(bucket, now)
            await asyncio.sleep(rest_s)

    def refresh(self) -> None:
        """What this host has just written counts from now on."""
        self._current_until = 0
        self.step()

    def step(self) -> float:
        """Takes in some of what has changed, and returns how long to rest."""
        path = self._followed.directory / FILE
        version, settled_version = version_of(path), settled_version_of(path)
        if self._current_until and settled_version == self._settled_version:
            self._current_until = time.monotonic() + MAX_LAG_S
            return POLL_S
        try:
            entries, is_restart, has_more, state = self._tail.read(ENTRIES_PER_STEP)
        except JournalUnavailable:
            if self._current_until and version == self._version:  # locked, as by a backup, but unchanged
                self._current_until = time.monotonic() + MAX_LAG_S
            return LOCKED_POLL_S
        self._has_joined |= abs(now_ms() - state.behind_at) >= CAUGHT_UP_AFTER_MS
        if is_restart:
            self._tables.clear()
            self._current_until = 0
        for entry in entries:
            self._take(entry)
        if has_more:
            return 0
        if self._has_joined and not state.is_rebuilding:
            self._current_until = time.monotonic() + MAX_LAG_S
            self._version, self._settled_version = version, settled_version
        return POLL_S

    def _take(self, entry: Entry) -> None:
        if entry.kind == Kind.ERASURE and not entry.key:
            self._tables.pop(entry.site_id, None)
        elif entry.kind == Kind.LIST and ID.fullmatch(entry.key):
            if entry.expires_at:
                self._tables[entry.site_id].put(bytes.fromhex(entry.key), _terms(entry))
            elif entry.site_id in self._tables:
                self._tables[entry.site_id].remove(bytes.fromhex(entry.key))

    def _ask(self, journal: Journal, site_id: int, values: Values) -> list[Match]:
        """Matches against the journal's file. It is slower, and used while memory is behind, as after a start."""
        if not self._has_joined and abs(now_ms() - journal.state().behind_at) < CAUGHT_UP_AFTER_MS:
            raise JournalUnavailable("this host is still fetching the lists from Redis")
        groups = _known(*journal.prefixes(Kind.LIST, site_id, GROUP_DIGITS))
        candidates = {key.hex(): value for key, value in candidates_of(hasher_of(site_id), groups, values).items()}
        found = journal.get(Kind.LIST, site_id, candidates)
        return sorted(_match(key, candidates[key], _terms(entry).note) for key, entry in found.items())


@lru_cache(maxsize=1024)
def _known(*groups: str) -> list[tuple[bytes, str, int, int]]:
    known = ((digits, group) for digits in groups if (group := group_of(digits)))
    return sorted(((bytes.fromhex(digits), *group[1:]) for digits, group in known), key=itemgetter(1))


def _match(entry_id: str, value: str, note: str) -> Match:
    group = group_of(entry_id[:GROUP_DIGITS])
    assert group
    return Match(group.list, group.kind, entry_id, value, note)


def _terms(entry: Entry) -> Terms:
    try:
        return terms_of(facts_of(entry.value).note, entry.expires_at)
    except (msgspec.DecodeError, UnicodeDecodeError):  # its ID alone says what it holds
        return terms_of("", entry.expires_at)
