"""The spool's way in for rows that must outlive their process: decisions, and the audit log.

A row is in a file before its request is answered. A tenth of a second after its first row, the file joins the spool
and is synced. Until then its header promises more than it holds, so what a killed process leaves reads as cut short.
"""

import asyncio
import logging
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tracio._core.base.limits import BATCH_MS
from tracio._core.events.rows import RowFormat
from tracio.base.clock import now_ms
from tracio.base.disk import Disk
from tracio.base.logs import Throttle
from tracio.base.shared_memory import LogCells, SharedMemory
from tracio.events.ingest.batch import HEADER, Batch, decode, encode, open_ended
from tracio.events.ingest.spool import OPEN_SUFFIX, SUFFIX, Spool

log = logging.getLogger(__name__)

MAX_HELD_BYTES = 64 << 20  # in memory, while the disk takes nothing
SHARE_BEYOND_LIMIT = 0.25  # of the spool's limit, at which visits' events are dropped


class RowLog:
    """One process's, on its event loop. `name` is the same after a restart, and no other process's."""

    def __init__(
        self, spool: Spool, name: str, row_format: RowFormat, shared: SharedMemory, cells: LogCells, limit_bytes: int
    ) -> None:
        self._spool, self._row_format, self._shared, self._cells = spool, row_format, shared, cells
        self._path = spool.path / f"{name}{OPEN_SUFFIX}"
        self._limit_bytes = limit_bytes * (1 + SHARE_BEYOND_LIMIT)
        self._disk = Disk(spool.path)
        self._file: int | None = None
        self._rows: list[bytes] = []  # all that have not joined the spool
        self._size = self._flushed = 0
        self._is_failing = False
        self._timer: asyncio.TimerHandle | None = None
        self._syncer = ThreadPoolExecutor(1, "sync")
        self._log_throttle = Throttle()
        adopt(self._path)
        cells.open_since_ms = 0

    @property
    def is_full(self) -> bool:
        return self._size > MAX_HELD_BYTES

    def open(self) -> bool:
        """Whether the next row can be expected to reach the disk at once."""
        if self._timer is None:
            self._cells.open_since_ms = self._cells.last_open_ms = now_ms()
            self._timer = asyncio.get_running_loop().call_later(BATCH_MS / 1000, self._end_file)
            self._begin_file()
        return not self._is_failing

    def append(self, row: bytes) -> None:
        self.hold(row)
        self.flush()

    def hold(self, row: bytes) -> None:
        """Call `flush` before its request is answered."""
        if self._timer is None:
            self.open()
        self._rows.append(row)
        self._size += len(row)

    def flush(self) -> None:
        rows, self._flushed = self._rows[self._flushed :], len(self._rows)
        if rows and not self._is_failing:
            self._write(b"".join(rows))

    def close(self) -> None:
        if self._timer:
            self._end_file()
        if self._rows:
            log.error("rows are lost, as the disk had no room for them", extra={"rows": len(self._rows)})
        self._syncer.shutdown()

    def _begin_file(self) -> None:
        """With the rows that are held, if any. A file that failed keeps its own until this one has them too."""
        try:
            if self._shared.spool_bytes > self._limit_bytes:
                raise OSError("the spool is at its limit")
            if self._disk.free_bytes < self._size + 2 * self._disk.working_bytes:
                raise OSError("the disk is full")
            self._file = self._file or os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
            os.lseek(self._file, 0, os.SEEK_SET)
        except OSError as error:
            self._fail(error)
        else:
            self._is_failing, self._flushed = False, len(self._rows)
            self._write(open_ended(self._row_format) + b"".join(self._rows))

    def _write(self, data: bytes) -> None:
        try:
            if self._file is None or os.write(self._file, data) < len(data):
                raise OSError("the disk is full")
        except OSError as error:
            self._fail(error)

    def _end_file(self) -> None:
        self.flush()
        if self._is_failing:
            self._begin_file()
        if self._file is not None and not self._is_failing:
            data = encode(Batch.of(self._rows, self._row_format))
            try:
                os.pwrite(self._file, data[: HEADER.size], 0)
                self._path.rename(_spool_name(self._path, time.time_ns()))
            except OSError as error:
                self._fail(error)
            else:
                self._syncer.submit(_sync, self._file, self._spool.path)
                self._cells.spooled_bytes += self._spool.size_on_disk(len(data))
                self._cells.last_open_ms = now_ms()
                self._file, self._timer, self._rows, self._size, self._cells.open_since_ms = None, None, [], 0, 0
                self._flushed = 0
                return
        self._timer = asyncio.get_running_loop().call_later(BATCH_MS / 1000, self._end_file)

    def _fail(self, error: OSError) -> None:
        self._is_failing = True
        if self._log_throttle.is_due():
            log.error("decisions and audit entries wait in memory; free some space", extra={"reason": str(error)})


def adopt(path: Path) -> None:
    """Passes on to the writer what a process left open."""
    with suppress(FileNotFoundError):
        path.rename(_spool_name(path, path.stat().st_mtime_ns))


def read_open(spool: Spool) -> list[Batch]:
    """What the running processes have not yet passed on."""
    batches = []
    for path in spool.path.glob(f"*{OPEN_SUFFIX}"):
        with suppress(FileNotFoundError):
            batches.append(decode(path.read_bytes()))
    return batches


def _spool_name(path: Path, time_ns: int) -> Path:
    return path.with_name(f"{time_ns:020d}-{path.stem}{SUFFIX}")


def _sync(descriptor: int, folder: Path) -> None:
    for each in (descriptor, os.open(folder, os.O_RDONLY)):
        with suppress(OSError):  # the writer reports a disk that fails
            os.fsync(each)
        os.close(each)
