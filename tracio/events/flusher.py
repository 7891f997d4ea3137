"""A worker's flush thread: cuts batches and writes them to the spool, so that no disk is on the response path."""

import logging
import threading
import time

from tracio._core.event import Batcher
from tracio._core.limits import BATCH_MS
from tracio.board import Board, WorkerCells
from tracio.events.spool import Batch, Spool
from tracio.logs import Throttle

log = logging.getLogger(__name__)


class Flusher(threading.Thread):
    def __init__(self, spool: Spool, limit_bytes: int, board: Board, cells: WorkerCells) -> None:
        super().__init__(name="flush", daemon=True)
        self._spool = spool
        self._limit_bytes = limit_bytes
        self._board = board
        self._cells = cells
        self._wake = threading.Event()
        self._is_stopping = False
        self._complaints = Throttle()
        self.batcher = Batcher(self._wake.set)

    def run(self) -> None:
        cut_at = time.monotonic() + BATCH_MS / 1000
        while not self._is_stopping:
            self._wake.wait(cut_at - time.monotonic())
            self._wake.clear()
            self._flush(unfinished=time.monotonic() >= cut_at)
            cut_at = time.monotonic() + BATCH_MS / 1000
        self._flush(unfinished=True)

    def stop(self, timeout_s: float) -> None:
        self._is_stopping = True
        self._wake.set()
        self.join(timeout_s)

    def _flush(self, unfinished: bool) -> None:
        batches, overflowed = self.batcher.take(unfinished)
        if overflowed:
            self._drop(overflowed, "the disk is too slow")
        for batch in map(Batch._make, batches):
            if self._board.spool_bytes + len(batch.rows) > self._limit_bytes:
                self._drop(batch.size, "the spool is at its limit")
                continue
            try:
                self._cells.spooled_bytes += self._spool.add(batch)
                self._cells.events_spooled += batch.size
            except OSError as error:
                self._drop(batch.size, str(error))

    def _drop(self, count: int, reason: str) -> None:
        self._cells.events_dropped += count
        if self._complaints.is_due():
            log.error("dropping events", extra={"reason": reason, "dropped": self._cells.events_dropped})
