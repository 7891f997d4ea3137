"""Moves the pairs that a storage has confirmed to the visitor that a split has made of it.

That needs ClickHouse, which alone knows each event's storage. So workers queue their splits in Redis.
"""

import asyncio
import logging
import struct
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Protocol

from tracio._core.base.errors import Refusal
from tracio.base.errors import OperatorError
from tracio.base.fatal import start_critical
from tracio.base.logs import Throttle
from tracio.control.document import Site
from tracio.decisions.history import carry_pairs
from tracio.decisions.keys import SiteKeys
from tracio.events.query.scope import SiteEvents
from tracio.stores.clickhouse.schema.catalog import DatabaseError

log = logging.getLogger(__name__)

MAX_READ = 200  # of the queue at once
WAIT_S = 1.2  # by a decision, which then goes on: the two are twins, so `related_accounts` is right either way
REST_S = 5.0  # after a failure, no decision waits

_QUEUED = struct.Struct("<20s20sQ")


class Split(NamedTuple):
    former_id: str
    visitor_id: str
    lineage: int


class Pairs(Protocol):
    """The record of pairs, and their copy in Redis."""

    async def await_record(self, until_ms: int) -> None: ...
    async def follow(self, events: SiteEvents, visitor_id: str, linked_ids: Collection[str]) -> None: ...


class Splits:
    def __init__(
        self, pairs: Pairs, events: Callable[[Site], SiteEvents], run: Callable[[Callable[[], Any]], Awaitable[Any]]
    ) -> None:
        self._pairs = pairs
        self._events = events
        self._run = run
        self._moving: dict[bytes, asyncio.Task[None]] = {}
        self._resting_until = 0.0
        self._complaints = Throttle()

    async def move(self, site: Site, split: Split, at_ms: int) -> None:
        """Safe to repeat. Raises Refusal, DatabaseError or OperatorError."""
        await self._pairs.await_record(at_ms)
        events = self._events(site)
        if linked_ids := await self._run(partial(carry_pairs, events, *split)):
            for visitor_id in (split.visitor_id, split.former_id):
                await self._pairs.follow(events, visitor_id, linked_ids)

    async def settle(self, site_keys: SiteKeys, visitor_id: str) -> bool:
        """Waits a little for the visitor's queued splits. Returns whether it has any."""
        if time.monotonic() < self._resting_until:
            return False
        name = visitor_id.encode()
        tasks = [self._start(site_keys, *each) for each in await _queued(site_keys, "ZREVRANGE") if name in each[0]]
        if tasks:
            await asyncio.wait(tasks, timeout=WAIT_S)
        return bool(tasks)

    async def empty_queue(self, site_keys: SiteKeys) -> None:
        for each in await _queued(site_keys, "ZRANGE"):
            if time.monotonic() >= self._resting_until:
                await asyncio.wait([self._start(site_keys, *each)])

    def _start(self, site_keys: SiteKeys, member: bytes, at_ms: int) -> asyncio.Task[None]:
        if member not in self._moving:
            self._moving[member] = start_critical(self._try_to_move(site_keys, member, at_ms))
        return self._moving[member]

    async def _try_to_move(self, site_keys: SiteKeys, member: bytes, at_ms: int) -> None:
        former_id, visitor_id, lineage = _QUEUED.unpack_from(member)
        try:
            await self.move(site_keys.site, Split(former_id.decode(), visitor_id.decode(), lineage), at_ms)
            (round := site_keys.round()).write("ZREM", _queue_of(site_keys), member)
            with suppress(Refusal):  # it is then moved again
                await round
        except (Refusal, DatabaseError, OperatorError) as error:
            self._resting_until = time.monotonic() + REST_S
            if self._complaints.is_due():
                facts = {"site": site_keys.site.id, "reason": str(error)}
                log.warning("cannot move the pairs of a split visitor yet; will retry", extra=facts)
        finally:
            del self._moving[member]


def _queue_of(site_keys: SiteKeys) -> bytes:
    return site_keys.splits.of_digest(b"")


async def _queued(site_keys: SiteKeys, command: str) -> list[tuple[bytes, int]]:
    (round := site_keys.round()).read(command, _queue_of(site_keys), 0, MAX_READ - 1, "WITHSCORES")
    (reply,) = await round
    return [(member, int(float(at_ms))) for member, at_ms in zip(reply[::2], reply[1::2], strict=True)]
