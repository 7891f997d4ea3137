"""The events that this host has answered and ClickHouse may still lack: in the workers' batches, and in the spool.

An event leaves one place only once it is in the next. So whoever reads the mirrors, then the spool, then ClickHouse,
sees it at least once, with no clock and no lock on the writers.
"""

import contextlib
import os
import threading
import time

from tracio._core.events.index import RowIndex
from tracio._core.events.mirror import Mirror
from tracio._core.events.row import ROW_FORMAT
from tracio.base.errors import OperatorError
from tracio.base.periodic import Periodic
from tracio.base.shared_memory import SharedMemory
from tracio.events.ingest.batch import DamagedBatch
from tracio.events.ingest.row_log import read_open
from tracio.events.ingest.spool import SUFFIX, Spool
from tracio.stores.clickhouse.schema.spooled import table_of

INDEXED = ("visitor_id", "ip_address", "linked_id")
MAX_HELD_BYTES = 128 << 20  # of spool files, in memory
MAX_HELD_FILES = 2_000
FOLLOW_S = 0.2
IDLE_S = 30.0


class _Behind(Exception):
    pass


class Unwritten:
    """Any thread may use it. It costs nothing while nobody reads."""

    def __init__(self, spool: Spool, shared: SharedMemory) -> None:
        self._spool = spool
        self._shared = shared
        self._lock = threading.Lock()
        self._pieces: dict[Mirror, list[tuple[int, RowIndex]]] = {}  # each with the position where it ends
        self._files: dict[str, RowIndex] = {}
        self._follower: Periodic | None = None
        self._wanted_until = 0.0

    def snapshot(self) -> list[RowIndex] | None:
        """A row may be in it twice. None if a flush thread or the writer is far behind, or a file cannot be read."""
        with self._lock:
            if self._follower is None:
                self._follower = Periodic("unwritten", self._follow, FOLLOW_S)
                self._follower.start()
            self._wanted_until = time.monotonic() + IDLE_S
            return self._catch_up()

    def decisions(self) -> list[RowIndex]:
        """As many as can be read. A decider's open file comes before the spool, which it joins."""
        try:
            opened = [RowIndex(each.row_format, each.rows, INDEXED) for each in read_open(self._spool) if each.size]
        except (DamagedBatch, OSError):  # its header was being written
            opened = []
        self.snapshot()
        return [each for each in (*opened, *list(self._files.values())) if table_of(each.row_format) == "decisions"]

    def _follow(self) -> None:
        """Keeps up between reads, so that the next has little to index, and lets go of what has been written."""
        with self._lock:
            if time.monotonic() <= self._wanted_until:
                self._catch_up()
            elif self._follower:
                self._follower.stop()
                self._pieces, self._files, self._follower = {}, {}, None

    def _catch_up(self) -> list[RowIndex] | None:
        try:
            return [index for mirror in self._shared.mirrors for index in self._in_mirror(mirror)] + self._in_spool()
        except (_Behind, DamagedBatch, OperatorError, OSError):  # the writer reports a bad file
            return None

    def _in_mirror(self, mirror: Mirror) -> list[RowIndex]:
        spooled = mirror.spooled
        pieces = self._pieces[mirror] = [(end, index) for end, index in self._pieces.get(mirror, ()) if end > spooled]
        start = pieces[-1][0] if pieces else spooled
        if (rows := mirror.rows_from(start)) is None or start - spooled > MAX_HELD_BYTES:
            raise _Behind
        if rows:
            pieces.append((start + len(rows), RowIndex(ROW_FORMAT, rows, INDEXED)))
        return [index for _, index in pieces]

    def _in_spool(self) -> list[RowIndex]:
        """Each file is read once. Only erasure changes one, and a reader leaves out erased visitors itself."""
        held, self._files = self._files, {}
        if self._shared.spool_bytes > MAX_HELD_BYTES:
            raise _Behind
        listed = os.listdir(self._spool.path)  # noqa: PTH208 - making a Path of each takes ten times as long
        names = {name for name in listed if name.endswith(SUFFIX) and name[0] != "."}
        if len(names) > MAX_HELD_FILES:
            raise _Behind
        self._files = {name: index for name, index in held.items() if name in names}
        for name in names - held.keys():
            with contextlib.suppress(FileNotFoundError):
                batch = self._spool.read(name)
                self._files[name] = RowIndex(batch.row_format, batch.rows, INDEXED)
        return [index for index in self._files.values() if table_of(index.row_format) == "events"]
