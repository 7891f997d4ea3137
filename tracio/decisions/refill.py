"""Keeps Redis's copy of the confirmed pairs as whole as ClickHouse's record of them.

Each node holds a marker for each site, written once it has all of that site's pairs. A node that was emptied, or a
ring that has changed, shows by its markers and is refilled. Top-ups bring in what reached ClickHouse alone, such as a
PATCH on a host of 0.1.0 or one during an outage of Redis.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from tracio._core.base.errors import Refusal, unavailable
from tracio._core.base.limits import BATCH_MS
from tracio._core.redis.keys import key_of_hash
from tracio._core.redis.kinds import KeyKind
from tracio._core.redis.rounds import Round, owner_of
from tracio.base.clock import now_ms
from tracio.base.errors import OperatorError
from tracio.base.fatal import start_critical
from tracio.base.logs import Throttle
from tracio.control.document import Site
from tracio.control.vault import Vault
from tracio.decisions.history import PairRow, changed_accounts, pairs_of
from tracio.decisions.keys import Connections, SiteKeys
from tracio.decisions.pairs import Pair
from tracio.decisions.splits import Splits
from tracio.events.ingest.writer import START_WAIT_S, Writer
from tracio.events.query.scope import SiteEvents
from tracio.stores.clickhouse.schema.catalog import DatabaseError

log = logging.getLogger(__name__)

MARKER_NAMES = 256  # a node's marker is the first of these that it owns
ACCOUNTS_PER_QUERY = 1_000
PAIRS_PER_ROUND = 200  # decisions get their turn between two rounds
WAIT_S = 2.5  # decisions wait for a refill until it is this old, and then go on as degraded
RETRY_S = 1.0
POLL_S = 0.2
TOP_UP_S = 30.0
SPLITS_POLL_S = 5.0
OVERLAP_MS = 10_000  # for the spools and clocks of other hosts
SHARED_LAG_MS = 1_000  # other hosts insert what they have within this

_FAULTS = (Refusal, DatabaseError, OperatorError)


class Record(NamedTuple):
    """How to reach ClickHouse."""

    events: Callable[[Site], SiteEvents]
    run: Callable[[Callable[[], Any]], Awaitable[Any]]  # on a thread
    writer: Writer
    is_shared: bool


@dataclass
class _Progress:
    """Of one site, on this host."""

    markers: dict[object, bytes] = field(default_factory=dict)  # by node
    edition: int | None = None  # of the keys whose markers were last found whole
    until_ms: int = 0  # Redis has what was recorded before this
    is_in_use: bool = False
    due_at: float = 0.0
    refill: asyncio.Task[None] | None = None
    patience_until: float = 0.0
    has_failed: bool = False


class Refiller:
    def __init__(
        self, connections: Connections, vault: Vault, record: Record, is_erased: Callable[[int, str], bool]
    ) -> None:
        self._connections = connections
        self._vault = vault
        self._record = record
        self._is_erased = is_erased
        self._progress: dict[int, _Progress] = defaultdict(_Progress)
        self._complaints = Throttle()
        self.splits = Splits(self, record.events, record.run)

    def read_markers(self, site_keys: SiteKeys, round: Round, keys: Sequence[bytes]) -> list[int]:
        """Those of the keys' nodes."""
        progress, store, names = self._progress[site_keys.site.id], site_keys.store, set()
        progress.is_in_use = True
        for key in keys:
            node = owner_of(store, key)
            if node not in progress.markers or owner_of(store, progress.markers[node]) is not node:
                progress.markers = _markers(site_keys)
            names.add(progress.markers.get(node) or _marker(site_keys, 0))
        return [round.read("GET", name) for name in names]

    async def repair(self, site_keys: SiteKeys) -> bool:
        """After a marker was not whole. Returns whether the pairs now are."""
        progress = self._progress[site_keys.site.id]
        if progress.refill is None:
            progress.edition = None
            self._start(site_keys.site.id, now_ms())
        if progress.refill and (wait_s := progress.patience_until - time.monotonic()) > 0:
            await asyncio.wait([progress.refill], timeout=wait_s)
        return progress.edition is not None and progress.refill is None

    async def follow(self, events: SiteEvents, visitor_id: str, linked_ids: Collection[str]) -> None:
        """After a backend has changed these pairs in ClickHouse. If Redis is away, a top-up will tell it."""
        self._progress[events.site.id].is_in_use = True
        with suppress(*_FAULTS):
            rows = await self._record.run(partial(pairs_of, events, linked_ids, 0, visitor_id))
            await self._apply(events.site.id, rows)

    async def await_record(self, until_ms: int) -> None:
        """Until ClickHouse has the decisions that any host made before that time."""
        await asyncio.sleep((until_ms + SHARED_LAG_MS * self._record.is_shared - now_ms()) / 1000)
        await self._await_spool(until_ms)

    async def settle_splits(self, site: Site, visitor_id: str) -> None:
        await self.splits.settle(await self._connections.of(site.id), visitor_id)

    async def keep_whole(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._follow_splits())
            await self._keep_filled()

    async def _follow_splits(self) -> None:
        while True:
            await asyncio.sleep(SPLITS_POLL_S)
            for site in self._vault.current().sites:
                with suppress(Refusal):  # they wait in Redis
                    await self.splits.empty_queue(await self._connections.of(site.id))

    async def _keep_filled(self) -> None:
        """Fills each site before its first decision, when ClickHouse may no longer be there to ask."""
        seen = None
        while True:
            control, began_ms = self._vault.current(), now_ms()
            for site in control.sites:
                progress = self._progress[site.id]
                is_due = (progress.edition is None or progress.is_in_use) and time.monotonic() >= progress.due_at
                if progress.refill is None and (is_due or control is not seen):
                    with suppress(Refusal):
                        if is_due or (await self._connections.of(site.id)).edition != progress.edition:
                            await self._start(site.id, began_ms)
            seen = control
            await asyncio.sleep(POLL_S)

    def _start(self, site_id: int, until_ms: int) -> Awaitable[object]:
        progress = self._progress[site_id]
        if progress.refill is None and not (progress.has_failed and time.monotonic() < progress.due_at):
            progress.patience_until = 0 if progress.has_failed else time.monotonic() + WAIT_S
            progress.refill = start_critical(self._try_to_fill(site_id, until_ms))
        return progress.refill or _done()

    async def _try_to_fill(self, site_id: int, until_ms: int) -> None:
        progress = self._progress[site_id]
        try:
            await self._fill(await self._connections.of(site_id), progress, until_ms)
            progress.has_failed, progress.due_at = False, time.monotonic() + TOP_UP_S
        except _FAULTS as error:
            progress.has_failed = not isinstance(error, Refusal)  # with Redis away, no decision has been waiting
            progress.due_at = time.monotonic() + RETRY_S
            if progress.has_failed and progress.edition is None and self._complaints.is_due():
                message = "cannot refill Redis with confirmed pairs, so decisions are degraded; will retry"
                log.warning(message, extra={"site": site_id, "reason": str(error)})
        finally:
            progress.refill = None

    async def _fill(self, site_keys: SiteKeys, progress: _Progress, until_ms: int) -> None:
        """A marker is made first and completed last, so a node that is emptied meanwhile ends up with none."""
        names, round = _markers(site_keys).values(), site_keys.round()
        for name in names:
            round.read("GET", name)
        markers = await round
        if are_whole(site_keys, markers):
            progress.edition = site_keys.edition
            since_ms = (progress.until_ms or min(int(marker.split()[1]) for marker in markers)) - OVERLAP_MS
        else:
            progress.edition, since_ms, round = None, 0, site_keys.round()
            for name in names:
                round.read("SET", name, "", "NX", "PX", site_keys.retention_ms)
            await round
            await asyncio.sleep((until_ms + SHARED_LAG_MS * self._record.is_shared - now_ms()) / 1000)
        await self._await_spool(until_ms)
        await self._copy(site_keys.site, since_ms)
        round = site_keys.round()
        for name in names:
            round.read("SET", name, f"{site_keys.edition} {until_ms}", "XX", "PX", site_keys.retention_ms)
        if not all(await round):
            raise unavailable("Redis was emptied again")
        progress.edition, progress.until_ms = site_keys.edition, until_ms

    async def _await_spool(self, until_ms: int) -> None:
        """This host's own decisions must be in the record before that is read."""
        writer, deadline = self._record.writer, time.monotonic() + WAIT_S
        while writer.written_until_ms < until_ms + 2 * BATCH_MS:
            if time.monotonic() > deadline + START_WAIT_S * writer.is_starting:
                raise OperatorError("decisions still wait for ClickHouse")
            await asyncio.sleep(BATCH_MS / 2000)
            writer.wake()

    async def _copy(self, site: Site, since_ms: int) -> None:
        after = ""
        while True:
            events = self._record.events(site)
            accounts = await self._record.run(partial(changed_accounts, events, since_ms, after, ACCOUNTS_PER_QUERY))
            if accounts:
                await self._apply(site.id, await self._record.run(partial(pairs_of, events, accounts, since_ms)))
            if len(accounts) < ACCOUNTS_PER_QUERY:
                return
            after = accounts[-1]

    async def _apply(self, site_id: int, rows: list[PairRow]) -> None:
        for start in range(0, len(rows), PAIRS_PER_ROUND):
            site_keys = await self._connections.of(site_id)
            round = site_keys.round()
            for row in rows[start : start + PAIRS_PER_ROUND]:
                pair = Pair(site_keys, row.visitor_id, row.linked_id)
                if not row.is_confirmed:
                    pair.remove(round, row.touched_at)
                elif not self._is_erased(site_id, row.visitor_id):
                    pair.add(round, row.confirmed_at)
            await round


def are_whole(site_keys: SiteKeys, markers: Sequence[bytes | None]) -> bool:
    edition = b"%d " % site_keys.edition
    return all(marker and marker.startswith(edition) for marker in markers)


def _marker(site_keys: SiteKeys, number: int) -> bytes:
    return key_of_hash(KeyKind.FILLED, site_keys.site.id, number)


def _markers(site_keys: SiteKeys) -> dict[object, bytes]:
    names = [_marker(site_keys, number) for number in reversed(range(MARKER_NAMES))]
    return {owner_of(site_keys.store, name): name for name in names}


def _done() -> asyncio.Future[object]:
    done: asyncio.Future[object] = asyncio.get_running_loop().create_future()
    done.set_result(None)
    return done
