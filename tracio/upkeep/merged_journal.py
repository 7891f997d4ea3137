"""One journal out of several copies, any of which may be damaged or of an earlier format."""

import shutil
import sqlite3
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tracio.base.clock import now_ms
from tracio.control.nodes import Client
from tracio.migrations import m0003_journal, m0004_redis
from tracio.stores.journal import index, opening
from tracio.stores.journal.entries import Entry, Kind, outliving_tokens
from tracio.stores.journal.rows import FILE, connect, is_damage, select, state_of
from tracio.stores.journal.store import Journal
from tracio.stores.journal.stream import Stream

ENTRIES_PER_STEP = 5_000
MAX_SKIPPED = 2**40


class MergedJournal:
    """It is a new file, in which every erasure is pending, so the server purges them all again."""

    def __init__(self, work: Path, since_ms: int) -> None:
        self.erasures: set[Entry] = set()  # of visitors, sites and accounts, since that time
        self._since_ms = since_ms
        self._work = work
        self._journal = Journal.open(Path(tempfile.mkdtemp(dir=work)))
        self._hashes: set[int] = set()

    def add_file(self, directory: Path) -> bool:
        """Takes all that can be read of a data directory's journal, and returns whether it was whole."""
        copy = Path(tempfile.mkdtemp(dir=self._work))
        for name in (FILE, f"{FILE}-journal", index.FILE):
            if (directory / name).is_file():
                shutil.copy(directory / name, copy)
        if not any(copy.iterdir()):
            return not opening.is_used(directory)
        m0003_journal.migrate(copy)
        self._hashes.update(index.Index(copy).salvage())
        faults: list[Exception] = []
        with connect(copy, opening.WAIT_S) as db:
            self._add(_readable(db, faults))
            with suppress(sqlite3.DatabaseError):
                return not faults and not state_of(db).is_rebuilding
        return False

    def add_node(self, client: Client, key: bytes) -> None:
        self._add(m0004_redis.entries(client))
        stream, after = Stream(client, key), ""
        while (found := stream.read(after)) and found[0] != after:
            after, entries = found
            self._add(entries)

    def is_removed(self, site_id: int) -> bool:
        return bool(self._journal.get(Kind.ERASURE, site_id, [""]))

    def move_to(self, directory: Path) -> None:
        """An ID that only an index remembers stays refused."""
        journal = self._journal
        if salvaged := self._hashes.difference(journal.index.salvage()):
            journal.record("keep_salvaged", outliving_tokens(now_ms()), array("Q", salvaged).tobytes())
            journal.index.path.unlink()
            journal.repair_index()
        for name in (FILE, index.FILE):
            (journal.directory / name).replace(directory / name)

    def _add(self, entries: Iterable[Entry]) -> None:
        entries = iter(entries)
        while some := list(islice(entries, ENTRIES_PER_STEP)):
            self._journal.merge(some)
            erasures = (each for each in some if each.kind in (Kind.ERASURE, Kind.ACCOUNT_ERASURE))
            self.erasures.update(each for each in erasures if each.at >= self._since_ms)


def _readable(db: sqlite3.Connection, faults: list[Exception]) -> Iterator[Entry]:
    """Steps over damage, by twice as many entries each time that it meets it again."""
    seq, skipped = 0, 1
    while skipped < MAX_SKIPPED:
        try:
            for seq, entry in select(db, "since", seq, -1):  # noqa: B007, B020
                skipped = 1
                yield entry
            return
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if not is_damage(error):
                raise
            faults.append(error)
            seq, skipped = seq + skipped, 2 * skipped
