"""This host's copy of the journal. Any number of threads and processes may use it at once."""

import sqlite3
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from tracio.base.clock import now_ms
from tracio.base.errors import OperatorError
from tracio.stores.journal import opening
from tracio.stores.journal.entries import NEVER, Entry, Kind, checksum, decode, encode
from tracio.stores.journal.index import Index
from tracio.stores.journal.rows import FILE, SQL, State, connect, is_damage, select, state_of, verify

REST_S = 0.03  # between the writes of a long job, so that other writers and readers get their turn
_LAST_CHARACTER = chr(sys.maxunicode)


class JournalUnavailable(OperatorError):
    """Nothing was changed, and a later try may succeed."""


class Journal:
    def __init__(self, directory: Path, wait_s: float = opening.WAIT_S) -> None:
        """`wait_s` is the longest that a call waits for another writer."""
        self.directory = directory
        self.index = Index(directory)
        self._wait_s = wait_s

    @classmethod
    def open(cls, directory: Path) -> "Journal":
        """Also makes the files fit for use, at the cost of reading the index once."""
        journal = cls(directory)
        with journal._explaining():
            opening.prepare(directory)
        with suppress(JournalUnavailable):  # the sync tries again, and workers can do without an index
            state = journal.state()
            if journal.index.verified(state) is None:
                journal.repair_index()
        return journal

    def put(self, kind: int, site_id: int, key: str, value: bytes, expires_at: int = NEVER) -> Entry:
        return self.put_all(kind, site_id, [(key, value, expires_at)])[0]

    def put_all(self, kind: int, site_id: int, changes: Iterable[tuple[str, bytes, int]]) -> list[Entry]:
        """For each key, value and expiry, a version that wins over the one known here, whatever the clocks say."""
        with self._writing() as db:
            entries, now = [], now_ms()
            for key, value, expires_at in changes:
                _, known = next(select(db, "get", kind, site_id, key), (0, None))
                at, kept_until = (max(now, known.at + 1), known.kept_until) if known else (now, 0)
                entries.append(Entry(kind, site_id, key, value, at, expires_at, max(expires_at, at, kept_until)))
            entries = _checked(entries)
            self._merge(db, entries)
        return entries

    def delete(self, kind: int, site_id: int, key: str) -> Entry:
        return self.put(kind, site_id, key, b"", expires_at=0)

    def merge(self, entries: Iterable[Entry]) -> list[int]:
        """Takes in versions from anywhere, in any order. Returns the `seq` of those that are now this host's too."""
        checked = _checked(entries)
        if not checked:
            return []
        with self._writing() as db:
            return self._merge(db, checked)

    def get(self, kind: int, site_id: int, keys: Iterable[str]) -> dict[str, Entry]:
        """The entries in force. It refuses to call one absent while a lost file is being rebuilt."""
        with self._reading_whole() as db:
            found = [entry for key in keys for _, entry in select(db, "get", kind, site_id, key)]
        return {entry.key: entry for entry in found if entry.expires_at > now_ms()}

    def scan(self, kind: int, site_id: int, prefix: str, after: str, limit: int) -> list[Entry]:
        """In order, the entries in force whose keys begin with `prefix`, go on, and come after the key `after`."""
        with self._reading_whole() as db:
            rows = select(db, "scan", kind, site_id, max(prefix, after), prefix + _LAST_CHARACTER, now_ms(), limit)
            return [entry for _, entry in rows]

    def prefixes(self, kind: int, site_id: int, length: int) -> list[str]:
        """How the site's keys begin, at the cost of one look-up for each beginning."""
        with self._reading() as db:
            return [prefix for (prefix,) in db.execute(SQL["prefixes"], (kind, site_id, length, _LAST_CHARACTER))]

    def since(self, seq: int, limit: int) -> list[tuple[int, Entry]]:
        """What changed after `seq`, deletions too. Start again from 0 when the state's salt changes."""
        with self._reading() as db:
            return list(select(db, "since", seq, limit))

    def pending(self, kind: int, limit: int) -> list[Entry]:
        """The newest entries on which this host has yet to act."""
        with self._reading() as db:
            return [entry for _, entry in select(db, "pending", kind, limit)]

    def mark_done(self, entries: Iterable[Entry]) -> None:
        with self._writing() as db:
            db.executemany(SQL["mark_done"], [(each.kind, each.site_id, each.key) for each in entries])

    def state(self) -> State:
        with self._reading() as db:
            return state_of(db)

    def row(self, name: str, values: Any = ()) -> Any:
        with self._reading() as db:
            return db.execute(SQL[name], values).fetchone()

    def record(self, name: str, *values: object) -> None:
        with self._writing() as db:
            db.execute(SQL[name], values)

    def repair_index(self) -> None:
        with self._writing() as db:
            self.index.repair(db)

    def forget(self, horizon: int, limit: int) -> int:
        """Drops entries that were kept until `horizon`, and returns how many."""
        with self._writing() as db:
            ended = dict(select(db, "ended", horizon, limit))
            db.executemany(SQL["forget"], zip(ended))
            db.executemany(SQL["add_to_count"], [(entry.kind, -1) for entry in ended.values()])
            db.execute(SQL["forget_salvaged"], (horizon,))
            db.execute(SQL["set_horizon"], (horizon,))
            self.index.amend(db, ended.values(), is_adding=False)
        return len(ended)

    def forget_site(self, site_id: int, limit: int) -> int:
        """Drops some of a removed site's entries, but no erasure, and returns how many. Each host does so itself."""
        with self._writing() as db:
            dropped = 0
            for (kind,) in db.execute(SQL["kinds_besides"], [Kind.ERASURE]).fetchall():
                count = db.execute(SQL["forget_site"], (kind, site_id, limit - dropped)).rowcount
                db.execute(SQL["add_to_count"], (kind, -count))
                dropped += count
        return dropped

    def verify(self, seq: int, limit: int) -> int:
        with self._reading() as db:
            return verify(db, seq, limit)

    def _merge(self, db: sqlite3.Connection, entries: list[Entry]) -> list[int]:
        horizon, equal, new = state_of(db).horizon, [], []
        sites = {entry.site_id for entry in entries if entry.kind != Kind.ERASURE}
        removed = {site_id for site_id in sites if any(select(db, "get", Kind.ERASURE, site_id, ""))}
        for entry in entries:
            if entry.site_id in removed and entry.kind != Kind.ERASURE:
                continue
            seq, known = next(select(db, "get", *entry[:3]), (0, None))
            joined = entry if known in (None, entry) else entry.joined(known)
            if joined.kept_until <= horizon:
                continue
            if joined != known:
                seq = db.execute(SQL["put"], (*joined, checksum(joined))).lastrowid or 0
            if known is None:
                new.append(entry)
            if joined == entry:
                equal.append(seq)
        db.executemany(SQL["add_to_count"], Counter(entry.kind for entry in new).items())
        self.index.amend(db, new, is_adding=True)
        return equal

    @contextmanager
    def _reading(self, begin: str = "BEGIN") -> Iterator[sqlite3.Connection]:
        with self._explaining():
            inode = opening.inode_of(self.directory)
            try:
                with connect(self.directory, self._wait_s) as db, db:
                    db.execute(begin)
                    yield db
            except (sqlite3.Error, UnicodeDecodeError) as error:
                if not is_damage(error):
                    raise
                opening.prepare(self.directory, (inode, error))
                with connect(self.directory, self._wait_s) as db, db:
                    db.execute("BEGIN IMMEDIATE")
                    self.index.repair(db)
                raise JournalUnavailable(f"{FILE} was damaged, and is being rebuilt from Redis") from error

    @contextmanager
    def _reading_whole(self) -> Iterator[sqlite3.Connection]:
        with self._reading() as db:
            if state_of(db).is_rebuilding:
                raise JournalUnavailable(f"{FILE} was lost, and has not yet been rebuilt from Redis")
            yield db

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._reading("BEGIN IMMEDIATE") as db:
            db.execute(SQL["widen_cache"])
            db.execute(SQL["overwrite_deleted"])
            yield db

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise JournalUnavailable(
                f"cannot use {self.directory / FILE}: {error}; check that its disk has room and can be written"
            ) from error


def _checked(entries: Iterable[Entry]) -> list[Entry]:
    try:
        return decode(encode(list(entries)))
    except msgspec.ValidationError as error:
        raise ValueError(f"other hosts would refuse this entry: {error}") from None
