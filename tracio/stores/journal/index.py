"""Keeps the workers' table of erased IDs and split storages in step with the journal.

It is written inside the journal's transaction and before the commit, so it can be ahead of the journal but never
behind. It needs no fsync, since the journal records what it should hold. cext/identity/erased.pyx has its layout.
"""

import logging
import os
import sqlite3
import time
from array import array
from collections.abc import Iterable
from pathlib import Path

from tracio._core.base.digest import fast_hash
from tracio._core.identity import erased
from tracio.base.files import opened_descriptor, write_atomically
from tracio.stores.journal.entries import INDEXED, Entry
from tracio.stores.journal.rows import SQL, State, select, state_of

log = logging.getLogger(__name__)

FILE = "erased.index"
MIN_BUCKETS = 64
BUILT_LOAD, MAX_LOAD = 2.5, 5  # hashes for each bucket of seven


class Index:
    def __init__(self, directory: Path) -> None:
        self.path = directory / FILE

    def is_untouched(self, state: State) -> bool:
        """Whether the file is as the journal left it, as far as its status and header tell."""
        try:
            with self.path.open("rb", buffering=0) as file:
                status, first = os.fstat(file.fileno()), file.read(erased.BUCKET_BYTES)
        except FileNotFoundError:
            return False
        return stamp_of(status) == state.index_stamp and first == _header(state, status.st_size)

    def verified(self, state: State) -> "array[int] | None":
        """Its hashes, if every byte is right."""
        data = self._read()
        found = erased.unpack(data)
        if found and str(found[1]) == state.index_digest and data.startswith(_header(state, len(data))):
            return found[0]
        return None

    def salvage(self) -> "array[int]":
        """Its hashes, if the file's own checksums hold. The journal is not asked."""
        found = erased.unpack(self._read())
        return found[0] if found else array("Q")

    def amend(self, db: sqlite3.Connection, entries: Iterable[Entry], *, is_adding: bool) -> None:
        """Follows a change that the transaction has already made."""
        hashes, state = _hashes(entries), state_of(db)
        if not hashes:
            return
        has_room = self.is_untouched(state) and state.index_used + len(hashes) <= MAX_LOAD * self._buckets()
        if is_adding and not has_room and (earlier := self.verified(state)) is not None:
            self._write(db, earlier + hashes)
        elif not (self.is_untouched(state) and self._amend_in_place(db, state, hashes, is_adding)):
            self.rebuild(db)

    def repair(self, db: sqlite3.Connection) -> None:
        state = state_of(db)
        if self.verified(state) is None:
            self.rebuild(db)
        else:
            self._record(db, state.index_serial, state.index_used, int(state.index_digest))

    def rebuild(self, db: sqlite3.Connection) -> None:
        is_repair = state_of(db).index_serial
        hashes = _hashes(entry for kind in INDEXED for _, entry in select(db, "of_kind", kind))
        for (salvaged,) in db.execute(SQL["remnants"]):
            hashes.frombytes(salvaged)
        self._write(db, hashes)
        if is_repair:
            log.warning("rebuilt the index of erased IDs, which was missing, damaged or stale", extra={"file": FILE})

    def _amend_in_place(self, db: sqlite3.Connection, state: State, hashes: "array[int]", is_adding: bool) -> bool:
        buckets, serial = self._buckets(), _next_serial(state)
        with self.path.open("r+b", buffering=0) as file:
            changed = erased.amend(file.fileno(), state.salt, buckets, hashes, is_adding)
            if changed is None:
                return False
            file.write(erased.header(state.salt, buckets, serial))
        self._record(db, serial, state.index_used + changed[0] * is_adding, int(state.index_digest) ^ changed[1])
        return True

    def _write(self, db: sqlite3.Connection, hashes: "array[int]") -> None:
        state = state_of(db)
        serial = _next_serial(state)
        table, used, digest = erased.build(hashes, state.salt, MIN_BUCKETS + int(len(hashes) / BUILT_LOAD), serial)
        with opened_descriptor(self.path, os.O_WRONLY | os.O_CREAT) as old:
            write_atomically(self.path, bytes(table), durable=False)
            os.write(old, bytes(erased.BUCKET_BYTES))  # a worker that still maps the old file now asks the journal
        self._record(db, serial, used, digest)

    def _record(self, db: sqlite3.Connection, serial: int, used: int, digest: int) -> None:
        db.execute(SQL["set_index"], (serial, used, str(digest), stamp_of(self.path.stat())))

    def _buckets(self) -> int:
        return self.path.stat().st_size // erased.BUCKET_BYTES

    def _read(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""


def _hashes(entries: Iterable[Entry]) -> "array[int]":
    return array("Q", (fast_hash(each.key.encode(), each.site_id) for each in entries if each.kind in INDEXED))


def _header(state: State, size: int) -> bytes:
    return erased.header(state.salt, size // erased.BUCKET_BYTES, state.index_serial)


def _next_serial(state: State) -> int:
    """From the clock, so that a write that was rolled back never shares its number with a later one."""
    return max(state.index_serial + 1, time.time_ns() // 1000)


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"
