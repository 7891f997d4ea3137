"""Finishes erasures and applies retention. Reads hide those events at once; this takes them off the disks."""

import logging
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, TypeVar

from tracio.base.clock import DAY_MS, now_ms
from tracio.base.errors import OperatorError
from tracio.base.logs import ThrottledLog
from tracio.base.periodic import Periodic
from tracio.base.sql import template
from tracio.control.document import Control
from tracio.control.nodes import FAILURES
from tracio.control.registry import Registry
from tracio.decisions.lists.store import SiteLists
from tracio.events.ingest.scrub import BLANK_SITE
from tracio.events.ingest.writer import Writer
from tracio.events.query.scope import SiteEvents
from tracio.events.retention import RetentionClock
from tracio.privacy.accounts import AccountPurge
from tracio.privacy.backlog import Backlog
from tracio.privacy.counters import erase_counts
from tracio.privacy.mutations import Mutations, Stopping
from tracio.privacy.profiles import erase_pairs, erase_profile
from tracio.privacy.sites import delete_keys
from tracio.stores.clickhouse.database import Database
from tracio.stores.clickhouse.schema.catalog import DatabaseError
from tracio.stores.clickhouse.schema.tables import AUDIT_LOG_DAYS, Holds, tables_of
from tracio.stores.journal.accounts import AccountErasure, by_site
from tracio.stores.journal.erasures import Erasure, ErasureLog

log = logging.getLogger(__name__)

T = TypeVar("T")

SETTLE_MS = 2_000  # by then the workers of this host have stopped using the ID, and flushed what they had
MIN_REST_S = 0.5
REDIS_PATIENCE_S = 2.0  # for a batch in which a node fails; each try could take a timeout
# A mutation rewrites whole parts, so the purger rests for a multiple of its work and lets erasures gather.
REST_PER_WORK = 5
MAX_REST_S = 5.0  # a small part of the half minute that an erasure should take


class _Expiry(NamedTuple):
    table: str
    site_id: int
    oldest_ms: int  # of the rows that stay


class Purger(Periodic):
    """Every host purges what its own writer may have inserted. One that comes second finds nothing left to do.

    Each store has a backlog for each kind of erasure, so that none waits for another that fails.
    """

    def __init__(self, registry: Registry, database: Database, erasures: ErasureLog, writer: Writer) -> None:
        super().__init__("purger", self._round)
        self._registry = registry
        self._database = database
        self._erasures = erasures
        self._writer = writer
        self._mutations = Mutations(database, self.stopping)
        self._retention_clock = RetentionClock(registry.settings.directory, self._last_busy_ms)
        self._throttled_log = ThrottledLog(log)
        self._profiles = Backlog[Erasure](self._in_redis(self._purge_profile))
        self._visitors = Backlog[Erasure](self._in_clickhouse(self._purge_visitors))
        self._sites = Backlog[Erasure](self._in_clickhouse(self._purge_sites))
        self._accounts = Backlog[AccountErasure](self._in_clickhouse(self._purge_accounts))
        self._pairs = Backlog[AccountErasure](self._in_redis(self._purge_pairs))
        self._expired = Backlog[_Expiry](self._in_clickhouse(self._purge_expired))

    def _round(self) -> float:
        started = time.monotonic()
        with suppress(Stopping):
            for job in (self._finish_accounts, self._finish_visitors_and_sites, self._apply_retention):
                with self._reporting_failure():
                    job()
        return min(max(REST_PER_WORK * (time.monotonic() - started), MIN_REST_S), MAX_REST_S)

    def _finish_visitors_and_sites(self) -> None:
        pending, written_ms = self._erasures.unpurged(), self._writer.written_until_ms - SETTLE_MS
        self._profiles.work(pending, now_ms() - SETTLE_MS)
        self._visitors.work((each for each in pending if not each.is_removal), written_ms)
        self._sites.work((each for each in pending if each.is_removal), written_ms)
        if done := self._profiles.done & (self._visitors.done | self._sites.done):
            self._erasures.mark_purged(done)
            log.info("purged erased data", extra={"erasures": len(done)})

    def _finish_accounts(self) -> None:
        """Redis comes last, since a refill may have copied a pair from the rows that go here."""
        self._accounts.work(reversed(self._erasures.unpurged_accounts()), self._writer.written_until_ms - SETTLE_MS)
        self._pairs.work(self._accounts.done)
        if done := self._pairs.done:
            self._erasures.mark_accounts_purged(done)
            log.info("purged erased accounts", extra={"erasures": len(done)})

    def _apply_retention(self) -> None:
        """Whole days, so that there is work once a day, and when a site's retention changes."""
        today = self._retention_clock.advance(now_ms(), time.monotonic_ns() // 10**6) // DAY_MS
        sites = self._registry.vault.current().sites
        kept_days = {BLANK_SITE: (0, 0)} | {site.id: (site.retention_days, site.pair_days) for site in sites}
        self._expired.work(
            _Expiry(table, site_id, max(today - days, 0) * DAY_MS)
            for site_id, (event_days, pair_days) in kept_days.items()
            for kind, days in {
                Holds.EVENTS: event_days,
                Holds.PAIRS: pair_days,
                Holds.AUDIT_ENTRIES: AUDIT_LOG_DAYS,
            }.items()
            for table in tables_of(kind)
        )

    def _in_clickhouse(self, purge: Callable[[list[T]], None]) -> Callable[[list[T]], list[T]]:
        def attempt(batch: list[T]) -> list[T]:
            with self._reporting_failure():
                purge(batch)
                return batch
            return []

        return attempt

    def _in_redis(self, purge: Callable[[Control, T], None]) -> Callable[[list[T]], list[T]]:
        def attempt(batch: list[T]) -> list[T]:
            control, done, deadline = self._registry.vault.current(), [], time.monotonic() + REDIS_PATIENCE_S
            for each in batch:
                try:
                    purge(control, each)
                    done.append(each)
                except FAILURES as error:
                    self._report(error)
                    if time.monotonic() > deadline:
                        break
            return done if control.move is None else []  # a move may still copy what it read earlier

        return attempt

    def _purge_profile(self, control: Control, erasure: Erasure) -> None:
        """Again, since a visit that raced the erasure, or a ring change, can have brought part of a profile back."""
        if not erasure.is_removal:
            erase_profile(self._registry.nodes, control, erasure.site_id, erasure.visitor_id)
        elif failures := delete_keys(self._registry.nodes, control, erasure.site_id):
            raise next(iter(failures.values()))

    def _purge_pairs(self, control: Control, erasure: AccountErasure) -> None:
        erase_pairs(self._registry.nodes, control, erasure.site_id, erasure.digest, erasure.erased_at)

    def _purge_accounts(self, erasures: list[AccountErasure]) -> None:
        for site_id, accounts in by_site(erasures).items():
            self._purge_counts(site_id)
            AccountPurge(self._database, self._mutations, site_id, accounts).run()
            SiteLists(self._registry, site_id).remove_mentions(accounts)

    def _purge_sites(self, erasures: list[Erasure]) -> None:
        for table in tables_of(Holds.EVENTS, Holds.PAIRS, Holds.COUNTS, Holds.AUDIT_ENTRIES):
            self._mutations.purge(table, site_ids=[each.site_id for each in erasures])

    def _purge_visitors(self, erasures: list[Erasure]) -> None:
        visitor_ids = defaultdict(list)
        for each in erasures:
            visitor_ids[each.site_id].append(each.visitor_id)
        for site_id in visitor_ids:
            self._purge_counts(site_id)
        for table in tables_of(Holds.EVENTS, Holds.PAIRS):
            self._mutations.purge(table, visitor_ids=visitor_ids)
        self._mutations.purge("events", candidate_ids=visitor_ids)
        self._mutations.purge("events", related_ids=visitor_ids)
        for site_id, hashes in self._mutations.hashed(visitor_ids).items():
            named = template(__package__, "named_in_log").render(site=site_id, hashes=hashes)
            self._mutations.purge("audit_log", where=named, column="subject")

    def _purge_counts(self, site_id: int) -> None:
        """ClickHouse does not wait for a Redis that fails. What that keeps goes when its counter's window ends."""
        control = self._registry.vault.current()
        for site in (each for each in control.sites if each.id == site_id):
            try:
                erase_counts(self._registry.nodes, control, SiteEvents(self._database, self._erasures, site))
            except FAILURES as error:
                self._report(error)

    def _purge_expired(self, expiries: list[_Expiry]) -> None:
        by_table = defaultdict[str, dict[int, list[int]]](dict)
        for each in expiries:
            by_table[each.table].setdefault(each.oldest_ms, []).append(each.site_id)
        for table, sites_by_oldest in by_table.items():
            self._mutations.purge(table, expiries=sites_by_oldest)

    def _last_busy_ms(self, clock_ms: int) -> int:
        """The end of the last day with events. Not today, nor any later: a wrong clock may have stamped those."""
        (row,) = self._database.query(template(__package__, "last_day"), before=clock_ms // DAY_MS * DAY_MS // 1000)
        return int(row["last_day"]) * 1000 + DAY_MS if row["last_day"] else clock_ms

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except (DatabaseError, OperatorError, OSError, sqlite3.Error) as error:
            self._report(error)

    def _report(self, error: Exception) -> None:
        self._throttled_log.error("cannot purge erased or expired data yet; will retry", extra={"reason": str(error)})
