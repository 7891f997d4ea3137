"""The order in which erasures are tried, so that one that fails delays no other."""

import math
import time
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Generic, TypeVar

from tracio.base.clock import now_ms

T = TypeVar("T", bound=Hashable)

MAX_BATCH = 5_000
RETRY_S = 1.0
RETRY_PER_WORK = 2  # a try that took long to fail is not repeated as soon


class Backlog(Generic[T]):
    """New erasures go together, and first. Those of a batch that failed are tried apart, in ever smaller batches."""

    def __init__(self, purge: Callable[[list[T]], Collection[T]]) -> None:
        """`purge` returns those that it has finished."""
        self._purge = purge
        self._seen_ms: dict[T, int] = {}
        self._failed: list[T] = []
        self._retry_size = MAX_BATCH
        self._retry_at = 0.0
        self.done: set[T] = set()

    def work(self, pending: Iterable[T], seen_before_ms: float = math.inf) -> None:
        """Purges a batch of new erasures that were first seen before that time, and retries a batch of failed ones."""
        now = now_ms()
        self._seen_ms = {each: self._seen_ms.get(each, now) for each in pending}
        self._failed = [each for each in self._failed if each in self._seen_ms]
        self.done &= self._seen_ms.keys()
        tried = self.done.union(self._failed)
        if new := [each for each, ms in self._seen_ms.items() if ms < seen_before_ms and each not in tried]:
            self._try(new[:MAX_BATCH])
        if self._failed and time.monotonic() >= self._retry_at:
            batch, self._failed = self._failed[: self._retry_size], self._failed[self._retry_size :]
            self._try(batch)

    def _try(self, batch: list[T]) -> None:
        started = time.monotonic()
        self.done.update(self._purge(batch))
        left = [each for each in batch if each not in self.done]
        self._failed += left
        self._retry_size = MAX_BATCH if len(left) < len(batch) else -(-len(batch) // 2)
        if left:
            self._retry_at = time.monotonic() + max(RETRY_S, RETRY_PER_WORK * (time.monotonic() - started))
