"""A worker's side of the journal. It maps the index, asks the journal when that is in doubt, and repairs nothing."""

import asyncio
import logging
import mmap
import os
import sqlite3
import sys
import time
from contextlib import suppress
from pathlib import Path

from tracio._core.base.digest import fast_hash
from tracio._core.base.errors import unavailable
from tracio._core.identity.erased import ErasedVisitors
from tracio.base.clock import now_ms
from tracio.base.logs import Throttle, ThrottledLog
from tracio.stores.journal import index
from tracio.stores.journal.entries import INDEXED
from tracio.stores.journal.rows import SQL, State, connect, select, state_of

log = logging.getLogger(__name__)

CAUGHT_UP_AFTER_MS = 3_000  # without an exchange that fell short; longer than any pause between syncs
MAX_CATCH_UP_S = 240.0
ASK_WAIT_S = 1.0
MAX_DOUBTS = 2  # between two turns, before damage is reported; a read that races a write causes one
_FAULTS = (sqlite3.Error, UnicodeDecodeError, OSError)


class Follower:
    def __init__(self, directory: Path) -> None:
        self.erased = ErasedVisitors(self._ask)
        self._directory = directory
        self._path = directory / index.FILE
        self._table: mmap.mmap | None = None
        self._file: object = None  # the inode and size that are mapped
        self._stamp: str | None = None
        self._salt = self._serial = self._doubts = 0
        self._throttled_log = ThrottledLog(log)
        self._damage_reports = Throttle(5)

    async def catch_up(self) -> None:
        """A host that lacks erasures would give erased visitors their IDs back, so it does not yet serve."""
        deadline = time.monotonic() + MAX_CATCH_UP_S
        while (state := self._state(ASK_WAIT_S)) and abs(now_ms() - state.behind_at) < CAUGHT_UP_AFTER_MS:
            if time.monotonic() > deadline:
                log.error("serving before the journal has caught up, so an erased ID may be answered until it has")
                break
            await asyncio.sleep(0.1)
        self.follow(ASK_WAIT_S)

    def follow(self, wait_s: float = 0) -> None:
        """Additions show in the mapped table at once. This follows a new file, and learns which serial is due."""
        with suppress(OSError, ValueError):  # missing or empty, until the next sync
            if self._doubts >= MAX_DOUBTS and self._damage_reports.is_due():
                self._file = self._stamp = None
                os.utime(self._path)  # the next sync then checks every byte
            self._doubts = 0
            status = self._path.stat()
            if index.stamp_of(status) != self._stamp:
                self._load(status, self._state(wait_s))

    def _load(self, status: os.stat_result, state: State | None) -> None:
        identity, stamp = (status.st_ino, status.st_size), index.stamp_of(status)
        if state:  # or else the journal is busy or damaged, and what it last said stands
            self._salt, self._serial = state.salt, state.index_serial
        if identity != self._file:
            self.erased.load(None, 0, 0)
            self._file = None
            with self._path.open("rb") as file:
                self._table = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.erased.load(self._table, self._salt, self._serial)
        # The file is written before the commit, so the state that goes with it may be yet to come.
        is_settled = state and state.index_stamp == stamp
        self._file, self._stamp = identity, stamp if is_settled else None

    def _state(self, wait_s: float) -> State | None:
        with suppress(*_FAULTS), connect(self._directory, wait_s) as db:
            return state_of(db)
        return None

    def _ask(self, site_id: int, visitor_id: str) -> bool:
        self._doubts += 1
        try:
            with connect(self._directory, ASK_WAIT_S) as db:
                hashed = fast_hash(visitor_id.encode(), site_id).to_bytes(8, sys.byteorder)
                is_entry = any(row for kind in INDEXED for row in select(db, "get", kind, site_id, visitor_id))
                return is_entry or any(db.execute(SQL["is_salvaged"], [hashed]))
        except _FAULTS as error:
            self._throttled_log.error(
                "cannot read the journal or its index, so visits get 503", extra={"reason": str(error)}
            )
            raise unavailable("this host cannot tell whether the visitor was erased") from None
