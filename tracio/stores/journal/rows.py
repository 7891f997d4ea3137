"""The journal's tables: their statements, and rows that are checked as they are read."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from tracio.base.formats import Format
from tracio.stores.journal.entries import Entry, checksum


def named_statements(script: str) -> dict[str, str]:
    return dict(re.findall(r"-- name: (\w+)\n(.*?);", script, re.DOTALL))


FILE = "erased.sqlite"
SCHEMA = (files(__package__) / "sql/schema.sql").read_text()
SQL = named_statements((files(__package__) / "sql/statements.sql").read_text())
# Any other error is the file's own fault: SQLite reports a damaged schema or text as it would a wrong statement.
_CIRCUMSTANCES = {
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_NOMEM),
    *(sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM, sqlite3.SQLITE_INTERRUPT),
}


class Damaged(sqlite3.DatabaseError):
    pass


class State(NamedTuple):
    salt: int  # tells this file from those that it replaced
    horizon: int  # entries that were kept until this time are forgotten
    is_rebuilding: bool  # it replaces a lost file, and has not yet caught up with any node
    behind_at: int  # when a node last had more than one exchange could fetch
    index_serial: int
    index_used: int  # slots, vacated ones too
    index_digest: str  # the XOR of its hashes
    index_stamp: str  # of its file, as the journal left it
    head: int  # the last `seq`


def connect(directory: Path, timeout_s: float, mode: str = "rw") -> closing[sqlite3.Connection]:
    """One for each use, so that nobody holds on to a file that was replaced."""
    path = (directory / FILE).absolute()
    if not path.exists():
        raise Damaged("it is missing")
    return closing(sqlite3.connect(f"{path.as_uri()}?mode={mode}", timeout_s, isolation_level=None, uri=True))


def is_damage(error: Exception) -> bool:
    if isinstance(error, sqlite3.DatabaseError) and not isinstance(error, sqlite3.ProgrammingError):
        return getattr(error, "sqlite_errorcode", 0) & 0xFF not in _CIRCUMSTANCES
    return isinstance(error, UnicodeDecodeError)  # SQLite's message quoted the damage


def format_of(db: sqlite3.Connection, directory: Path) -> int:
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if not 0 < found < 256:
        raise Damaged("it is empty, or no journal")
    Format.ERASURE_LOG.require(found, directory)
    return found


def state_of(db: sqlite3.Connection) -> State:
    match db.execute(SQL["state"]).fetchall():
        case [(int(), int(), int(), int(), int(), int(), str(digest), str(), int()) as row] if digest.isdecimal():
            return State(*row)
    raise Damaged("its state is unreadable")


def select(db: sqlite3.Connection, name: str, *values: Any) -> Iterator[tuple[int, Entry]]:
    """Entries, each with its `seq`."""
    for row in db.execute(SQL[name], values):
        entry = Entry._make(row[1:-1])
        if checksum(entry) != row[-1]:
            raise Damaged(f"entry {row[0]} fails its checksum")
        yield row[0], entry


def verify(db: sqlite3.Connection, seq: int, limit: int) -> int:
    """Looks for damage in the entries after `seq`. Returns where to go on, which is 0 after the last."""
    rows = list(select(db, "since", seq, limit))
    if any(list(select(db, "get", *entry[:3])) != [(place, entry)] for place, entry in rows):
        raise Damaged("an entry cannot be found by its key")
    return rows[-1][0] if len(rows) == limit else 0
