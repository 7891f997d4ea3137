"""Spreads a host's workers over its cores, and long-lived connections over its workers.

Whichever worker is awake accepts a burst of connections, and one that was restarted gets none. A proxy then keeps
them for hours, so one core would be full while the others idle.
"""

import contextlib
import os
from collections.abc import Sequence

from tracio.base.shared_memory import WorkerCells

BUSY_PER_S = 2000  # answers; below this, an uneven share harms nobody
TOLERANCE = 1.1
MIN_SURPLUS = 2
ALIVE_NS = 500_000_000


def keep_to_a_core(index: int, workers: int) -> None:
    """Pins the calling thread, if there is a worker for each core that the process may use.

    While ClickHouse inserts or merges on one core, however nicely, Linux crowds free workers onto the others.
    """
    cores = sorted(os.sched_getaffinity(0))
    if workers == len(cores):
        with contextlib.suppress(OSError):  # a sandbox may forbid it
            os.sched_setaffinity(0, {cores[index]})


def surplus(own: WorkerCells, workers: Sequence[WorkerCells], answers_per_s: float) -> int:
    """How many connections to let go now: half the excess, since the counts lag."""
    if answers_per_s < BUSY_PER_S:
        return 0
    counts = [each.connections for each in workers if each.heartbeat_ns > own.heartbeat_ns - ALIVE_NS]
    share = sum(counts) / len(counts)
    return int(own.connections - share) // 2 if own.connections > share * TOLERANCE + MIN_SURPLUS else 0
