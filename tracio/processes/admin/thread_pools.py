"""Threads that may block on a store, shared fairly between sites. What cannot be served soon is refused at once."""

import asyncio
import bisect
import statistics
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, ParamSpec, TypeVar

from tracio._core.base.errors import Refusal, unavailable
from tracio.processes.admin.priority import lower_priority

P = ParamSpec("P")
T = TypeVar("T")
Item = TypeVar("Item")

SOON_S = 1.0  # the wait that is expected of any work beyond a burst
BURST = 64  # so much of a site's work may wait longer, as it must on a slow machine
TIMED_JOBS = 15
MIN_TIMED_JOBS = 7  # the first few are slow, since they open connections and load parsers
MAX_BATCH = 64
MAX_BATCH_PER_VISITOR = 4
GATHER_S = 0.05  # so long at most, work gathers behind a batch of its kind
_RESUMED = -1


@dataclass
class Caller:
    """Whom the current request is for."""

    site_id: int | None = None
    visitor_id: str = ""
    pools: set["ThreadPool"] = field(default_factory=set)  # those that have begun to serve it


caller: ContextVar[Caller] = ContextVar("caller")


@dataclass(eq=False)
class _Job:
    work: Callable[[list[Any]], Sequence[Any]]  # gives a result for each item
    item: Any
    visitor_id: str
    rank: int  # a visitor's second job goes after every other visitor's first
    answer: asyncio.Future[Any]
    started: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass
class _Queue:
    """One site's."""

    waiting: list[_Job] = field(default_factory=list)  # by rank
    running: int = 0
    last_start: float = 0.0
    durations: deque[float] = field(default_factory=lambda: deque(maxlen=TIMED_JOBS))
    gathering: dict[object, _Job] = field(default_factory=dict)  # by work, the first job of the batch that is running

    @property
    def next(self) -> _Job | None:
        return next((job for job in self.waiting if job.work not in self.gathering), None)

    def take_batch(self) -> list[_Job]:
        first, batch, taken = self.next, list[_Job](), Counter[str]()
        for job in self.waiting:
            if first and job.work == first.work and taken[job.visitor_id] < MAX_BATCH_PER_VISITOR:
                taken[job.visitor_id] += 1
                batch.append(job)
                if len(batch) == MAX_BATCH:
                    break
        self.waiting = [job for job in self.waiting if job not in batch]
        return batch


def _too_many() -> Refusal:
    return Refusal(429, "too_many_requests", "too many queries are waiting", {"Retry-After": 1})


class ThreadPool:
    """Each thread has its own connection. No site gets them all, so another's first query need not wait."""

    def __init__(
        self,
        name: str,
        threads: int,
        max_per_site: int,
        patience_s: float,
        timeout_s: float,
        *,
        is_urgent: bool = False,
    ) -> None:
        """Work may wait for `patience_s`, and then run for `timeout_s`. Unless urgent, it yields to identification."""
        self._pool = ThreadPoolExecutor(threads, name, None if is_urgent else lower_priority)
        self._idle = threads
        self._share = threads - 1
        self._max_per_site = max_per_site
        self._patience_s = patience_s
        self._timeout_s = timeout_s
        self._queues: dict[int | None, _Queue] = defaultdict(_Queue)

    async def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.run_batched(lambda _: [work(*args, **kwargs)], None)

    async def run_batched(self, work: Callable[[list[Item]], Sequence[T]], item: Item) -> T:
        """One call of `work` serves the site's requests that wait for it, and gives a result for each one's item.

        A request's later work goes first, so that what was begun is finished.
        """
        who = caller.get(Caller())
        queue, is_resumed = self._queues[who.site_id], self in who.pools
        if not is_resumed and self._is_stalled(queue):
            raise _too_many()
        ranks = (job.rank + 1 for job in reversed(queue.waiting) if job.visitor_id == who.visitor_id)
        answer: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        job = _Job(work, item, who.visitor_id, _RESUMED if is_resumed else next(ranks, 0), answer)
        bisect.insort(queue.waiting, job, key=attrgetter("rank"))
        expiry = answer.get_loop().call_later(self._patience_s, _withdraw, queue, job)
        self._advance(queue)
        try:
            await job.started.wait()
            who.pools.add(self)
            return await asyncio.wait_for(answer, self._timeout_s)
        except TimeoutError:
            raise unavailable("the store did not answer in time") from None
        finally:
            expiry.cancel()
            answer.cancel()
            _withdraw(queue, job)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _advance(self, changed: _Queue) -> None:
        while self._idle and (ready := [q for q in self._queues.values() if q.running < self._share and q.next]):
            self._start(min(ready, key=attrgetter("running", "last_start")))
        limit = self._waiting_limit(changed)
        while len(changed.waiting) > limit and changed.waiting[-1].rank != _RESUMED:
            _withdraw(changed, changed.waiting[-1])

    def _start(self, queue: _Queue) -> None:
        batch, began = queue.take_batch(), time.monotonic()
        first = queue.gathering[batch[0].work] = batch[0]
        self._idle -= 1
        queue.running += 1
        queue.last_start = began

        def stop_gathering() -> None:
            if queue.gathering.get(first.work) is first:
                del queue.gathering[first.work]
            self._advance(queue)

        def finish(done: asyncio.Future[Sequence[Any]]) -> None:
            """Only now is the thread free, even if the requests gave up long ago."""
            self._idle += 1
            queue.running -= 1
            queue.durations.append((time.monotonic() - began) / len(batch))
            error = _too_many() if done.cancelled() else done.exception()
            for position, job in enumerate(batch):
                if not job.answer.done():
                    job.answer.set_exception(error) if error else job.answer.set_result(done.result()[position])
            overdue.cancel()
            stop_gathering()

        overdue = asyncio.get_running_loop().call_later(GATHER_S, stop_gathering)
        asyncio.wrap_future(self._pool.submit(first.work, [job.item for job in batch])).add_done_callback(finish)
        for job in batch:
            job.started.set()

    def _waiting_limit(self, queue: _Queue) -> float:
        """How much of the site's work may wait, at the rate at which its last was done."""
        most = self._max_per_site - queue.running
        if len(queue.durations) < MIN_TIMED_JOBS:
            return most
        per_second = self._share / statistics.median(queue.durations)
        return min(most, max(per_second * SOON_S, min(per_second * self._patience_s, BURST)))

    def _is_stalled(self, queue: _Queue) -> bool:
        return queue.running == self._share and time.monotonic() - queue.last_start > self._patience_s / 2


def _withdraw(queue: _Queue, job: _Job) -> None:
    """Refuses the job, unless it has begun."""
    if not job.started.is_set():
        queue.waiting.remove(job)
        job.started.set()
        if not job.answer.done():
            job.answer.set_exception(_too_many())
