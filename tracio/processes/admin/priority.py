"""Who comes first when the cores are short: identification, and the answers that a login waits for."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

NICENESS = 7  # of background work; any nicer, and merges would not keep up
SWITCH_INTERVAL_S = 0.0005  # how long the event loop waits for a thread that runs Python; the default is 5 ms


def lower_priority() -> None:
    """Linux applies it to the calling thread alone, and to those that it starts later. Only root can undo it."""
    os.nice(NICENESS)


def with_low_priority(start: Callable[[], T]) -> T:
    """Calls `start` so that the threads that it starts are background work."""
    with ThreadPoolExecutor(1, initializer=lower_priority) as parent:
        return parent.submit(start).result()
