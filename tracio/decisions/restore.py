"""Copies from the record in ClickHouse what a Redis node may have lost: pairs, trust, marks, counters and relations.

markers.py says how a loss shows. A node is whole again once a copy has begun after every host has written what it had
decided before the loss. Every write here can be repeated, and none undoes a later one.

A counter that a node lacks altogether, such as a new one, is *filled* apart from that, since its window may be long.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from tracio._core.base.errors import Refusal
from tracio._core.decisions import uses
from tracio._core.decisions.counters import Counters
from tracio._core.decisions.pairs import Pair, make_known, set_label
from tracio._core.identity.relations import member_of
from tracio._core.redis.rounds import Round
from tracio.base.clock import DAY_MS, now_ms
from tracio.base.errors import OperatorError
from tracio.base.fatal import start_critical
from tracio.base.logs import Throttle
from tracio.base.shared_memory import HostCells
from tracio.control.document import Site
from tracio.control.vault import Vault
from tracio.decisions import history, pair_table
from tracio.decisions.keys import KeysBySite, SiteKeys
from tracio.decisions.markers import Marker
from tracio.decisions.pair_table import Tie
from tracio.decisions.past_counts import entries_since
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import NO_VISITOR, Key
from tracio.stores.clickhouse.schema.catalog import DatabaseError
from tracio.stores.journal.entries import Kind
from tracio.stores.journal.store import Journal

log = logging.getLogger(__name__)

T = TypeVar("T")

PAGE = 5_000  # of accounts, decisions or relations
ITEMS_PER_ROUND = 200  # other commands get their turn between two rounds
POLL_S = 0.5
RETRY_S = 1.0
ADVANCE_S = 30.0  # between two writes of a whole marker, which bounds what a restart of Redis makes us copy
PATIENCE_MS = 1_000  # deciders wait at least this long for a restore before they answer without it
RULES_SPREAD_S = 3.0
OVERLAP_MS = 10_000  # for the clocks of other hosts

FAULTS = (Refusal, DatabaseError, OperatorError)


class Record(NamedTuple):
    """How to reach ClickHouse."""

    events: Callable[[Site], SiteEvents]
    run: Callable[..., Awaitable[Any]]  # on a thread
    await_hosts: Callable[[int], Awaitable[bool]]  # until the running ones have written what they had at that time
    written_until_ms: Callable[[], int]  # by all of those
    erase_again: Callable[[int, int], None]  # from Redis, a site's erasures since that time
    is_unused: Callable[[Site], bool]  # it certainly has nothing of that site


@dataclass
class _Progress:
    """Of one site, on this host."""

    task: asyncio.Task[bool] | None = None
    filling: asyncio.Task[None] | None = None
    due_at: float = 0.0
    is_filled: bool = False
    redo_since_ms: int | None = None  # the record has changes from then on that no marker knows of


class Restorer:
    def __init__(self, keys: KeysBySite, vault: Vault, host: HostCells, record: Record, idle_days: int) -> None:
        self._keys = keys
        self._vault = vault
        self._host = host
        self._record = record
        self._idle_ms = idle_days * DAY_MS
        self._progress = defaultdict[int, _Progress](_Progress)
        self._log_throttle = Throttle()
        self._preparing = asyncio.Lock()
        self.preparation: Callable[[], Awaitable[object]] | None = None  # until it has succeeded

    async def prepare(self) -> None:
        """Brings the record into today's form. Raises one of FAULTS."""
        async with self._preparing:
            if self.preparation:
                await self.preparation()
                self.preparation = None

    def restore(self, site_id: int) -> asyncio.Task[bool]:
        """One attempt, or the one that is under way. It does not fail, and tells whether every node is whole."""
        progress = self._progress[site_id]
        if progress.task is None:
            progress.task = start_critical(self._try(site_id, progress))
        return progress.task

    def is_restoring(self, site_id: int) -> bool:
        return self._progress[site_id].task is not None

    async def await_counters(self, site_id: int, timeout_s: float) -> bool:
        """After a restore. Returns whether none is being filled any more."""
        if filling := self._progress[site_id].filling:
            await asyncio.wait([filling], timeout=timeout_s)
        return self._progress[site_id].is_filled

    def redo(self, site_id: int, since_ms: int, after_s: float = 0) -> None:
        progress = self._progress[site_id]
        progress.redo_since_ms = min(since_ms, progress.redo_since_ms or since_ms)
        progress.due_at = time.monotonic() + after_s

    async def follow(self, events: SiteEvents, accounts: Collection[int], since_ms: int) -> None:
        """After a change of these accounts in the record. If a store is away, Redis gets it as soon as it can."""
        try:
            await self.copy_accounts(events, list(accounts))
        except FAULTS:
            self.redo(events.site.id, since_ms)

    async def copy_accounts(self, events: SiteEvents, accounts: Sequence[int]) -> None:
        for start in range(0, len(accounts), PAGE):
            by_account = defaultdict(list)
            for tie in await self._record.run(pair_table.ties_of, events, accounts[start : start + PAGE]):
                by_account[tie.account].append(tie)
            await self._write(events.site.id, list(by_account.values()), _write_account)

    async def keep_whole(self) -> None:
        """Restores each site before its first decision, when ClickHouse may no longer be there to ask."""
        seen = None
        while True:
            control = self._vault.current()
            for site in control.sites:
                if control is not seen or time.monotonic() >= self._progress[site.id].due_at:
                    await asyncio.shield(self.restore(site.id))
            seen = control
            await asyncio.sleep(POLL_S)

    async def _try(self, site_id: int, progress: _Progress) -> bool:
        redo_since_ms, progress.redo_since_ms = progress.redo_since_ms, None
        try:
            keys = await self._keys.of(site_id)
            markers, has_waited = await self._restore(keys, redo_since_ms)
            is_whole = not any(each.is_lost for each in markers)
            progress.is_filled = all(each.counters == keys.counters.names for each in markers)
            if not progress.is_filled and progress.filling is None:
                progress.filling = start_critical(self._try_to_fill(keys, markers, has_waited, progress))
        except FAULTS as error:
            is_whole = False
            if redo_since_ms is not None:
                self.redo(site_id, redo_since_ms)
            self._report(site_id, error)
        finally:
            progress.task = None
        is_done = is_whole and progress.is_filled and progress.redo_since_ms is None
        progress.due_at = time.monotonic() + (ADVANCE_S if is_done else RETRY_S)
        return is_whole

    async def _restore(self, keys: SiteKeys, redo_since_ms: int | None) -> tuple[list[Marker], bool]:
        """Also returns whether it has waited for the hosts' records."""
        site, markers = keys.site, await keys.markers.review()
        starts = [each.until_ms for each in markers if each.is_lost]
        starts += [] if redo_since_ms is None else [redo_since_ms]
        if self._record.is_unused(site):
            return await keys.markers.advance(markers, now_ms(), keys.counters.names), False
        if not starts:
            return await keys.markers.advance(markers, self._written_until_ms(site)), False
        await self._await_record()
        until_ms = self._written_until_ms(site)
        if rolled_back := [each.until_ms for each in markers if each.is_lost and each.until_ms]:
            await self._record.run(self._record.erase_again, site.id, min(rolled_back) - OVERLAP_MS)
        await self._copy(site, max(min(starts) - OVERLAP_MS, 0))
        if any(starts):  # a node that has nothing is filled
            await self._count(keys, keys.counters.names, min(filter(None, starts)) - OVERLAP_MS)
        advanced = await keys.markers.advance(markers, until_ms)
        if any(each.is_lost for each in advanced):
            if self._log_throttle.is_due():
                message = "decisions stay degraded until a host that left with unsent records is back, or for an hour"
                log.warning(message, extra={"site": site.id})
        elif any(each.is_lost and each.noticed_at < now_ms() - PATIENCE_MS for each in markers):
            self.redo(site.id, until_ms)  # for the trust that was granted meanwhile
        return advanced, True

    async def _try_to_fill(self, keys: SiteKeys, markers: list[Marker], has_waited: bool, progress: _Progress) -> None:
        site_id = keys.site.id
        lacking = frozenset[str]().union(*(keys.counters.names - each.counters for each in markers))
        try:
            if not has_waited:
                await self._await_record()
            until_ms = self._written_until_ms(keys.site)
            await self._count(keys, lacking, 0)
            if progress.task:  # or one of the two would find the markers changed
                await asyncio.shield(progress.task)
            keys = await self._keys.of(site_id)
            now = await keys.markers.review()
            if {(each.key, each.noticed_at) for each in now} == {(each.key, each.noticed_at) for each in markers}:
                now = await keys.markers.advance(now, 0, lacking)
                progress.is_filled = all(each.counters == keys.counters.names for each in now)
                self.redo(site_id, until_ms, RULES_SPREAD_S)  # for the hosts that had yet to hear of these counters
        except FAULTS as error:
            self._report(site_id, error)
        finally:
            progress.filling = None

    async def _await_record(self) -> None:
        if not await self._record.await_hosts(now_ms()):
            raise OperatorError("decisions still wait for ClickHouse")
        await self.prepare()

    def _report(self, site_id: int, error: Exception) -> None:
        if not isinstance(error, Refusal) and self._log_throttle.is_due():  # Redis's faults are logged elsewhere
            message = "cannot restore Redis from ClickHouse, so decisions may be degraded; will retry"
            log.warning(message, extra={"site": site_id, "reason": str(error)})

    def _written_until_ms(self, site: Site) -> int:
        has_departed = self._host.departed_at_ms > site.created_at
        return min(self._record.written_until_ms(), self._host.departed_written_ms if has_departed else now_ms())

    async def _copy(self, site: Site, since_ms: int) -> None:
        events = partial(self._record.events, site)
        after = -1
        while accounts := await self._record.run(pair_table.changed_accounts, events(), since_ms, after, PAGE):
            await self.copy_accounts(events(), accounts)
            after = accounts[-1]
        recent = history.judged_decisions(events(), max(since_ms, now_ms() - uses.KEPT_MS), PAGE, with_inputs=False)
        await self._write_pages(site.id, recent, _write_mark)
        relations = self._relations(events(), max(since_ms, now_ms() - self._idle_ms))
        await self._write_pages(site.id, relations, self._write_relation)

    async def _count(self, keys: SiteKeys, names: Collection[str], since_ms: int) -> None:
        """Adds the recorded decisions to those counters."""
        site = keys.site
        if names:
            counters = await self._record.run(Counters, site, keys.rules, names)  # its own, for its threads
            pages = entries_since(partial(self._record.events, site), counters, since_ms, PAGE)
            await self._write_pages(site.id, pages, lambda _, round, each: each[0].restore(round, each[1]))

    def _relations(self, events: SiteEvents, since_ms: int) -> Iterator[list[history.Relation]]:
        """Without those of an erased visitor, and those that a split on request has ended."""
        journal = Journal(self._vault.directory)
        for page in history.relations(events, since_ms, PAGE):
            named = {each for relation in page for each in (relation.visitor_id, relation.other_id)}
            ended = {key: entry.at for key, entry in journal.get(Kind.UNRELATED, events.site.id, named).items()}
            ended |= dict.fromkeys(events.erased(named), now_ms() + OVERLAP_MS)
            yield [r for r in page if r.last_at > max(ended.get(r.visitor_id, 0), ended.get(r.other_id, 0))]

    def _write_relation(self, keys: SiteKeys, round: Round, relation: history.Relation) -> None:
        for owner, other in ((relation.visitor_id, relation.other_id), (relation.other_id, relation.visitor_id)):
            key = keys.relations.of_visitor(owner)
            round.write("ZADD", key, "NX", relation.first_at, member_of(relation.reason, other))
            round.write("PEXPIRE", key, self._idle_ms)

    async def _write_pages(
        self, site_id: int, pages: Iterator[list[T]], write: Callable[[SiteKeys, Round, T], None]
    ) -> None:
        while (page := await self._record.run(next, pages, None)) is not None:
            await self._write(site_id, page, write)

    async def _write(self, site_id: int, items: Sequence[T], write: Callable[[SiteKeys, Round, T], None]) -> None:
        for start in range(0, len(items), ITEMS_PER_ROUND):
            keys = await self._keys.of(site_id)
            round = keys.round()
            for item in items[start : start + ITEMS_PER_ROUND]:
                write(keys, round, item)
            await round


def _write_account(keys: SiteKeys, round: Round, ties: list[Tie]) -> None:
    account = ties[0].account.to_bytes(8)
    by_visitor, by_storage = defaultdict(list), defaultdict(list)
    for tie in ties:
        if tie.labelled_us:
            set_label(keys, round, account, tie.labelled_us, bool(tie.is_fraud))
        elif tie.visitor_id == NO_VISITOR:
            make_known(keys, round, account, tie.earliest_us // 1000, tie.storage.to_bytes(8) if tie.storage else b"")
        else:
            by_visitor[tie.visitor_id].append(tie)
            by_storage[tie.storage].append(tie)
    for visitor_id, own in by_visitor.items():
        pair = Pair(keys, visitor_id, account)
        if paired_at := max(tie.paired_at for tie in own):
            pair.add(round, paired_at)
        else:
            pair.remove(round, max(tie.touched_at for tie in own))
    for storage, own in by_storage.items():
        pair = Pair(keys, "", account)
        if trusted_at := max(tie.trusted_at for tie in own):
            pair.trust(round, storage, trusted_at)
        else:
            pair.distrust(round, storage, max(tie.touched_at for tie in own))


def _write_mark(keys: SiteKeys, round: Round, row: history.Judged) -> None:
    uses.restore(keys, round, Key(row.visitor_id, row.timestamp, row.suffix), bytes.fromhex(row.mark_hex))
