"""Keeps one site's costly rules from taking a decider that other sites need."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from tracio._core.base.errors import Refusal

COSTLY_S = 0.001  # twenty usual rules take a fiftieth of this
MAX_WAITING = 256

T = TypeVar("T")


class RuleTime:
    """One site's. After costly rules its next wait for as long as those took, so it has half of the process at most."""

    def __init__(self) -> None:
        self.is_resting = self._was_slow = False
        self._resting_until = 0.0
        self._turn = asyncio.Lock()
        self._waiting = 0

    def run(self, judge: Callable[..., T], *arguments: object) -> T:
        """While `is_resting`, first await your turn."""
        # A wait for a core is not the rules' fault, but CPU time takes a system call to read.
        clock = time.thread_time if self._was_slow else time.monotonic
        began, result = clock(), judge(*arguments)
        is_slow = (took_s := clock() - began) > COSTLY_S
        self.is_resting, self._was_slow = is_slow and self._was_slow, is_slow
        if self.is_resting:
            self._resting_until = time.monotonic() + took_s
        return result

    async def await_turn(self) -> None:
        if self._waiting >= MAX_WAITING:
            raise Refusal(
                429, "too_many_requests", "this site's rules are too costly for this rate", {"Retry-After": 1}
            )
        self._waiting += 1
        try:
            async with self._turn:
                while (left_s := self._resting_until - time.monotonic()) > 0:
                    await asyncio.sleep(left_s)
        finally:
            self._waiting -= 1
