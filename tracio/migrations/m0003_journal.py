"""The journal's file, format 1 to 2. Format 1 held only erasures, and its index was a sorted list of their hashes."""

import sqlite3
from array import array
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from tracio._core.identity import erased
from tracio.base.files import locked, write_atomically
from tracio.stores.journal import index, opening
from tracio.stores.journal.entries import Kind, checksum, erasure
from tracio.stores.journal.rows import SQL, Damaged, connect, format_of, is_damage

_ERASURES = "SELECT site_id, visitor_id, erased_at, NOT is_purged FROM erased"


def migrate(directory: Path) -> None:
    if not (directory / index.FILE).exists() and not opening.inode_of(directory):
        return
    with locked(directory / opening.LOCK):
        try:
            with connect(directory, opening.WAIT_S) as old:
                if format_of(old, directory) == 1:
                    _convert(directory, old)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if not is_damage(error):
                raise
            _convert_index(directory / index.FILE)
            opening.replace(directory, error)


def _convert(directory: Path, old: sqlite3.Connection) -> None:
    def rows() -> Iterator[tuple[object, ...]]:
        for site_id, visitor_id, at, is_pending in old.execute(_ERASURES):
            if (type(site_id), type(visitor_id), type(at)) != (int, str, int):
                raise Damaged("an erasure is unreadable")
            entry = erasure(site_id, visitor_id, at)
            yield *entry, checksum(entry), is_pending

    old.execute("BEGIN IMMEDIATE")
    with opening.new_file(directory, is_rebuilding=False) as db:
        count = db.executemany(SQL["adopt"], rows()).rowcount
        db.execute(SQL["add_to_count"], (Kind.ERASURE, count))


def _convert_index(path: Path) -> None:
    """It is all that is left of a lost journal's erasures."""
    data = path.read_bytes() if path.exists() else b""
    hashes = array("Q", b"" if len(data) % 8 else data)
    if hashes and all(one < other for one, other in pairwise(hashes)):
        write_atomically(path, bytes(erased.build(hashes, 0, index.MIN_BUCKETS + len(hashes) // 2, 0)[0]))
