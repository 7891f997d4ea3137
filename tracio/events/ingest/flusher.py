"""A worker's flush thread: cuts batches and writes them to the spool, so that no disk is on the response path."""

import logging
import time
from collections.abc import Callable
from itertools import starmap

from tracio._core.base.limits import BATCH_MS
from tracio._core.events.batcher import Batcher
from tracio.base.disk import Disk
from tracio.base.logs import ThrottledLog
from tracio.base.periodic import Periodic
from tracio.base.shared_memory import SharedMemory, WorkerCells
from tracio.events.ingest.batch import Batch, encode
from tracio.events.ingest.spool import Spool

log = logging.getLogger(__name__)

_PREAMBLE_BYTES = len(encode(Batch(b"", 0)))


class Flusher(Periodic):
    def __init__(
        self,
        spool: Spool,
        limit_bytes: int,
        shared: SharedMemory,
        cells: WorkerCells,
        offer: Callable[[Batch], None] = lambda _: None,
    ) -> None:
        """`offer` is shown every batch, even one that the spool has no room for."""
        super().__init__("flush", self._flush, BATCH_MS / 1000, last_round=True)
        self._spool = spool
        self._disk = Disk(spool.path)
        self._limit_bytes = limit_bytes
        self._shared = shared
        self._cells = cells
        self._offer = offer
        self._cut_at = time.monotonic() + BATCH_MS / 1000
        self._throttled_log = ThrottledLog(log)
        self.batcher = Batcher(self.wake)

    def _flush(self) -> None:
        """When a full batch has woken it, the unfinished one stays."""
        batches, overflowed = self.batcher.take(self.stopping.is_set() or time.monotonic() >= self._cut_at)
        if overflowed:
            self._drop(overflowed, "the disk is too slow")
        for batch in starmap(Batch, batches):
            size = self._spool.size_on_disk(len(batch.rows) + _PREAMBLE_BYTES)
            try:
                if self._shared.spool_bytes + size > self._limit_bytes:
                    self._drop(batch.size, "the spool is at its limit")
                elif self._disk.free_bytes - size < self._shared.host.disk_floor_bytes:
                    self._drop(batch.size, "the disk is nearly full")
                else:
                    self._cells.spooled_bytes += self._spool.add(batch)
                    self._cells.events_spooled += batch.size
            except OSError as error:
                self._drop(batch.size, str(error))
            self._offer(batch)
        self._cut_at = time.monotonic() + BATCH_MS / 1000

    def _drop(self, count: int, reason: str) -> None:
        self._cells.events_dropped += count
        self._throttled_log.error("dropping events", extra={"reason": reason, "dropped": self._cells.events_dropped})
