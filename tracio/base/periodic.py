"""Work that is repeated, and the rests between its rounds."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress


class Periodic(threading.Thread):
    """Rests for `interval_s`, calls `work`, and so on until it is stopped.

    A number that `work` returns replaces the next rest. With `last_round`, one more call begins after `stop`.
    An exception ends the thread, and with it the process: see `fatal.py`.
    """

    def __init__(
        self, name: str, work: Callable[[], float | None], interval_s: float = 0.0, *, last_round: bool = False
    ) -> None:
        super().__init__(name=name, daemon=True)
        self._work = work
        self._interval_s = interval_s
        self._has_last_round = last_round
        self._woken = threading.Event()
        self.stopping = threading.Event()  # long work should watch it

    def wake(self) -> None:
        """Cuts the rest short, or the next one if a round is under way."""
        self._woken.set()

    def stop(self, timeout_s: float | None = None) -> None:
        """Waits that long for the thread to end. `work` itself may call it."""
        self.stopping.set()
        self.wake()
        if self.is_alive() and self is not threading.current_thread():
            self.join(timeout_s)

    def run(self) -> None:
        rest_s = None
        while not self.stopping.is_set():
            self._woken.wait(self._interval_s if rest_s is None else rest_s)
            self._woken.clear()
            if not self.stopping.is_set():
                rest_s = self._work()
        if self._has_last_round:
            self._work()


async def rest(seconds: float, wake: asyncio.Event) -> None:
    """The same rest for a task: it ends early if `wake` is set, and clears that."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await wake.wait()
    wake.clear()
