"""Memory that all the processes of one host map.

Every cell has one writer, apart from the two guard tables, so nothing here is locked.
"""

import ctypes
import mmap
import os
from typing import Self

from tracio._core.base.meters import BOUNDS_S, CELLS, Meters
from tracio._core.events.mirror import MIRROR_BYTES, Mirror
from tracio._core.identity.tallies import CELLS as TALLY_CELLS
from tracio._core.identity.tallies import Tallies

RATE_SLOTS = 1 << 17
REQUEST_SLOTS = 1 << 14
SERIES = 4_096
SERIES_LABEL_BYTES = 512


def _cells(*names: str) -> list[tuple[str, type[ctypes.c_int64]]]:
    return [(name, ctypes.c_int64) for name in names]


class HostCells(ctypes.Structure):
    _fields_ = _cells(
        "lease_until_ns",  # the supervisor's; on the monotonic clock, like every *_ns here
        "rate_seed",
        "disk_free_bytes",
        "disk_floor_bytes",  # the spool must leave this much free
        "others_written_ms",  # the other running hosts have written to ClickHouse all that they had before this
        "departed_written_ms",  # and those that have left within the hour, of which the last did so at the next
        "departed_at_ms",
        "profiles_unsaved",  # whether the private Redis runs without its append-only file
        "has_warned_of_proxy",  # any worker's
        "webhooks_heartbeat_ns",
        "inbox_base_bytes",  # the webhook sender's: the inbox's size, less all that has ever been added to it
        "admin_heartbeat_ns",  # from here on, the admin process's
        "spool_base_bytes",  # the spool's size, less all that workers have ever added to it
        "written_until_ms",  # ClickHouse has all that this host had before this
        "list_changes",  # so that deciders know of one before its request is answered
        "events_written",
        "events_rejected",
        "events_erased",
        "spool_files_set_aside",
        "insert_failures",
        "last_insert_ms",
    )


class WorkerCells(ctypes.Structure):
    _fields_ = _cells(
        "heartbeat_ns",
        "revision",  # of the control document that all its requests route by
        "connections",
        "in_flight",
        "redis_nodes_down",
        "spooled_bytes",
        "events_spooled",
        "events_dropped",
    )


class SeriesCells(ctypes.Structure):
    """Counts whose labels are known only as they come: tracio/decisions/series.py."""

    _fields_ = (
        *_cells("labels_size"),
        ("counts", ctypes.c_int64 * SERIES),
        ("labels", ctypes.c_uint8 * (SERIES * SERIES_LABEL_BYTES)),
    )


class DeciderCells(ctypes.Structure):
    _fields_ = (
        *_cells("heartbeat_ns", "unanswered", "degraded", "dropped", "rule_failures", "total_us"),
        ("event_faults", ctypes.c_int64 * 5),
        ("time_bins", ctypes.c_int64 * len(BOUNDS_S)),
        ("series", SeriesCells),
    )


class LogCells(ctypes.Structure):
    """Of one decider's rows, or the admin process's: tracio/events/ingest/row_log.py."""

    _fields_ = _cells("spooled_bytes", "last_open_ms", "open_since_ms")  # the last is 0 while all are in the spool


class InboxCells(ctypes.Structure):
    """What one worker or decider has left for webhooks."""

    _fields_ = _cells("added_bytes", "dropped")


class SharedMemory:
    def __init__(self, descriptor: int, workers: int) -> None:
        self.descriptor = descriptor
        self._unused = memoryview(mmap.mmap(descriptor, self._size(workers)))
        self.host = HostCells.from_buffer(self._take(ctypes.sizeof(HostCells)))
        self.rate_slots = self._take(8 * RATE_SLOTS).cast("q")
        self.request_slots = self._take(8 * REQUEST_SLOTS).cast("Q")
        self.workers = [WorkerCells.from_buffer(self._take(ctypes.sizeof(WorkerCells))) for _ in range(workers)]
        self.meters = [Meters(self._take(8 * CELLS).cast("q")) for _ in range(workers)]
        self.tallies = [Tallies(self._take(8 * TALLY_CELLS).cast("q")) for _ in range(workers)]
        self.mirrors = [Mirror(self._take(MIRROR_BYTES)) for _ in range(workers)]
        self.deciders = [DeciderCells.from_buffer(self._take(ctypes.sizeof(DeciderCells))) for _ in range(workers)]
        self.logs = [LogCells.from_buffer(self._take(ctypes.sizeof(LogCells))) for _ in range(workers + 1)]
        self.inboxes = [InboxCells.from_buffer(self._take(ctypes.sizeof(InboxCells))) for _ in range(2 * workers)]
        self.admin_log, self.decider_inboxes = self.logs[workers], self.inboxes[workers:]

    @classmethod
    def create(cls, workers: int) -> Self:
        descriptor = os.memfd_create("tracio-shared")
        os.ftruncate(descriptor, cls._size(workers))
        shared = cls(descriptor, workers)
        shared.host.rate_seed = int.from_bytes(os.urandom(7))
        return shared

    def total(self, cell: str) -> int:
        """One of WorkerCells, summed over the workers."""
        return sum(getattr(worker, cell) for worker in self.workers)

    def spooled_until_ms(self, now_ms: int) -> int:
        """Every decision and audit entry before this is in the spool, or past it."""
        return min(int(cells.open_since_ms) or now_ms for cells in self.logs)

    @property
    def is_all_spooled(self) -> bool:
        """No process holds a row of a request that it has answered."""
        return all(each.is_empty for each in self.mirrors) and not any(each.open_since_ms for each in self.logs)

    @property
    def spool_added_bytes(self) -> int:
        return self.total("spooled_bytes") + sum(int(cells.spooled_bytes) for cells in self.logs)

    @property
    def spool_bytes(self) -> int:
        return max(int(self.host.spool_base_bytes) + self.spool_added_bytes, 0)

    @property
    def inbox_added_bytes(self) -> int:
        return sum(cells.added_bytes for cells in self.inboxes)

    @property
    def inbox_bytes(self) -> int:
        return max(int(self.host.inbox_base_bytes) + self.inbox_added_bytes, 0)

    @staticmethod
    def _size(workers: int) -> int:
        per_worker = sum(map(ctypes.sizeof, (WorkerCells, DeciderCells, LogCells, InboxCells, InboxCells)))
        per_worker += 8 * (CELLS + TALLY_CELLS) + MIRROR_BYTES
        once = ctypes.sizeof(HostCells) + ctypes.sizeof(LogCells) + 8 * (RATE_SLOTS + REQUEST_SLOTS)
        return once + workers * per_worker

    def _take(self, size: int) -> memoryview:
        taken, self._unused = self._unused[:size], self._unused[size:]
        return taken
