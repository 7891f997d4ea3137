"""A site's lists as people edit and read them. Every call may wait for the disk, or raise JournalUnavailable."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import product

from tracio.base.clock import now_ms
from tracio.base.disk import Disk
from tracio.base.errors import OperatorError
from tracio.control.registry import Registry
from tracio.decisions.lists.entries import ID, LISTS, Draft, ListEntry, facts_of, id_of, start_of
from tracio.decisions.lists.kinds import KINDS, ValueKind, canonical
from tracio.decisions.lists.values import InvalidEntry, ListName
from tracio.stores.journal.accounts import ErasedAccounts
from tracio.stores.journal.entries import Entry, Kind, encode
from tracio.stores.journal.store import REST_S, Journal
from tracio.stores.journal.stream import announce

MAX_ENTRIES = 5_000_000  # of all sites
ENTRIES_PER_WRITE = 5_000
ENTRIES_PER_READ = 1_000
DISK_BYTES_PER_ENTRY = 400  # besides twice its value: in the journal, its indexes, and a private Redis's file


class NoRoom(OperatorError):
    pass


class SiteLists:
    def __init__(self, registry: Registry, site_id: int) -> None:
        self._registry = registry
        self._journal = Journal(registry.settings.directory)
        self._site_id = site_id

    def add(self, draft: Draft) -> ListEntry:
        """It replaces the note, author and expiry of one that is already there."""
        return self.add_some([draft])[0]

    def add_some(self, drafts: Iterable[Draft]) -> list[ListEntry]:
        """All or none, in one write."""
        changes = [draft.checked().stored(self._site_id) for draft in drafts]
        self._require_space(changes)
        return [ListEntry.of(entry) for entry in self._write(changes)]

    def get(self, ids: Iterable[str]) -> list[ListEntry]:
        found = self._journal.get(Kind.LIST, self._site_id, filter(ID.fullmatch, ids))
        return [ListEntry.of(entry) for entry in found.values()]

    def holding(self, subjects: Iterable[tuple[str, str]]) -> list[ListEntry]:
        """The entries of some visitors and accounts, each given as its kind and its name."""
        return self.get(id_of(self._site_id, each, kind, name) for kind, name in subjects for each in LISTS)

    def add_all(self, drafts: Iterable[Draft], progress: Callable[[int, int], None] = lambda *_: None) -> int:
        """The drafts are checked ones, and all are read before any is stored. Returns how many differ."""
        changes = sorted({change[0]: change for change in (each.stored(self._site_id) for each in drafts)}.values())
        self._require_space(changes)
        for start in range(0, len(changes), ENTRIES_PER_WRITE):
            if start:
                time.sleep(REST_S)
            some = changes[start : start + ENTRIES_PER_WRITE]
            self._write(some, is_urgent=len(changes) <= ENTRIES_PER_WRITE)
            progress(start + len(some), len(changes))
        return len(changes)

    def remove(self, ids: Iterable[str]) -> int:
        """Returns how many there were."""
        found = list(self._journal.get(Kind.LIST, self._site_id, filter(ID.fullmatch, ids)))
        for start in range(0, len(found), ENTRIES_PER_WRITE):
            self._write([(key, b"", 0) for key in found[start : start + ENTRIES_PER_WRITE]])
        return len(found)

    def withdraw_trust(self, kind: ValueKind, values: Iterable[str]) -> None:
        """For an erasure. Block entries stay, or a ban could be lifted by asking to be erased."""
        self.remove(id_of(self._site_id, "trust", kind, value) for value in values)

    def remove_mentions(self, accounts: ErasedAccounts) -> None:
        """Takes erased accounts' names out of the notes. Every host makes the same new versions."""
        after = ""
        while entries := self._journal.scan(Kind.LIST, self._site_id, "", after, ENTRIES_PER_WRITE):
            self._journal.merge(filter(None, (_without_mentions(entry, accounts) for entry in entries)))
            after = entries[-1].key
            time.sleep(REST_S)

    def find(
        self,
        list_name: ListName | None = None,
        kind: ValueKind | None = None,
        value: str | None = None,
        *,
        after: str = "",
        limit: int,
    ) -> list[ListEntry]:
        """Those in force, in the order of their IDs."""
        chosen = list(product([list_name] if list_name else LISTS, [kind] if kind else KINDS))
        if value is not None:
            ids = self._ids(chosen, value, is_kind_given=bool(kind))
            found = list(self._journal.get(Kind.LIST, self._site_id, [each for each in ids if each > after]).values())
        else:
            found = []
            for start in (start_of(*each) for each in chosen):
                found += self._journal.scan(Kind.LIST, self._site_id, start, after, limit - len(found))
        return [ListEntry.of(entry) for entry in found[:limit]]

    def pages(self, list_name: ListName | None, kind: ValueKind | None, value: str | None) -> Iterator[list[ListEntry]]:
        """All that `find` finds."""
        after = ""
        while page := self.find(list_name, kind, value, after=after, limit=ENTRIES_PER_READ):
            yield page
            after = page[-1].id

    def _ids(self, chosen: list[tuple[ListName, ValueKind]], value: str, *, is_kind_given: bool) -> list[str]:
        ids = []
        for list_name, kind in chosen:
            try:
                ids.append(id_of(self._site_id, list_name, kind, canonical(kind, value)))
            except InvalidEntry:
                if is_kind_given:
                    raise
        return ids

    def _write(self, changes: list[tuple[str, bytes, int]], *, is_urgent: bool = True) -> list[Entry]:
        """Once the journal has them, the host's sync is sure to spread them. Telling Redis only makes that sooner."""
        entries = self._journal.put_all(Kind.LIST, self._site_id, changes)
        if is_urgent:
            announce(self._registry, entries)
        return entries

    def _require_space(self, changes: list[tuple[str, bytes, int]]) -> None:
        asked = {"kind": Kind.LIST, "now": now_ms()}
        if self._journal.row("count_kept", asked)[0] + len(changes) > MAX_ENTRIES:  # quick, but counts deleted ones
            new = len(changes) - len(self._journal.get(Kind.LIST, self._site_id, (key for key, *_ in changes)))
            if new and self._journal.row("count_in_force", asked)[0] + new > MAX_ENTRIES:
                raise NoRoom(f"the lists of all sites can hold {MAX_ENTRIES:,} entries; remove some first")
        needed = sum(DISK_BYTES_PER_ENTRY + 2 * len(value) for _, value, _ in changes)
        if (
            len(changes) > ENTRIES_PER_WRITE
            and (disk := Disk(self._journal.directory)).free_bytes < needed + disk.floor_bytes
        ):
            raise NoRoom(f"this needs {needed + disk.floor_bytes >> 20:,} MB free in {self._journal.directory}")


def _without_mentions(entry: Entry, accounts: ErasedAccounts) -> Entry | None:
    facts = facts_of(entry.value)
    if not facts.note or (cut := accounts.cut_from_text(facts.note.encode(), entry.at)) is None:
        return None
    facts.note = cut.applied(facts.note.encode()).decode(errors="replace")
    return entry._replace(value=encode(facts), at=entry.at + 1)
