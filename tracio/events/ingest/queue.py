"""The admin process's own rows, on their way to the spool."""

from collections import deque

from tracio._core.base.limits import MAX_QUEUED_BYTES
from tracio._core.events.rows import RowFormat
from tracio.events.ingest.batch import Batch


class RowQueue:
    """Filled on the event loop. A flush thread calls `take`."""

    def __init__(self, row_format: RowFormat) -> None:
        self._row_format = row_format
        self._rows: deque[bytes] = deque()
        self._added_bytes = self._taken_bytes = 0
        self._dropped = self._reported = 0

    def put(self, row: bytes) -> None:
        if self._added_bytes - self._taken_bytes > MAX_QUEUED_BYTES:
            self._dropped += 1
        else:
            self._added_bytes += len(row)
            self._rows.append(row)

    def take(self, unfinished: bool) -> tuple[list[Batch], int]:
        """The waiting rows, and how many were dropped since the last call."""
        rows = [self._rows.popleft() for _ in range(len(self._rows))]
        self._taken_bytes += sum(map(len, rows))
        dropped = self._dropped - self._reported
        self._reported += dropped
        return [Batch.of(rows, self._row_format)] if rows else [], dropped
