"""Finishes erasures and applies retention. Reads hide those events at once; this takes them off the disks."""

import logging
import sqlite3
import threading
import time
from collections import defaultdict

from tracio.clock import DAY_MS, now_ms
from tracio.config.control import Control
from tracio.config.nodes import FAILURES
from tracio.config.registry import Registry
from tracio.errors import OperatorError
from tracio.events.backends.database import Database
from tracio.events.ingest.scrub import BLANK_SITE
from tracio.events.ingest.writer import Writer
from tracio.events.retention.accounts import MAX_ACCOUNTS, purge_accounts
from tracio.events.retention.mutations import Mutations, Stopping
from tracio.events.retention.pace import Pace
from tracio.journal.erasures import AccountErasure, Erasure, ErasureLog
from tracio.logs import Throttle
from tracio.profiles.erasure import erase_pairs, erase_profile
from tracio.profiles.removal import delete_keys
from tracio.schema.catalog import DatabaseError
from tracio.schema.tables import AUDIT_LOG_DAYS, Holds, tables_of
from tracio.sql import template

log = logging.getLogger(__name__)

MAX_BATCH = 2_000
SETTLE_MS = 2_000  # by then the workers of this host have stopped using the ID, and flushed what they had
POLL_S = 0.5
RETRY_S = 2.0
# A mutation rewrites whole parts, so the purger rests for a multiple of its work and lets erasures gather.
REST_PER_WORK = 5
MAX_REST_S = 3600.0


class Purger(threading.Thread):
    """Every host purges what its own writer may have inserted. One that comes second finds nothing left to do."""

    def __init__(self, registry: Registry, database: Database, erasures: ErasureLog, writer: Writer) -> None:
        super().__init__(name="purger", daemon=True)
        self._registry = registry
        self._database = database
        self._erasures = erasures
        self._writer = writer
        self._stopping = threading.Event()
        self._mutations = Mutations(database, self._stopping)
        self._pace = Pace(registry.settings.directory, self._last_busy_ms)
        self._complaints = Throttle()
        self._first_seen_ms: dict[Erasure, int] = {}
        self._accounts_seen_ms: dict[AccountErasure, int] = {}
        self._applied_expiries: object = None

    def stop(self, timeout_s: float) -> None:
        self._stopping.set()
        self.join(timeout_s)

    def run(self) -> None:
        rest_s = 0.0
        while not self._stopping.wait(rest_s):
            started = time.monotonic()
            try:
                self._purge_erasures()
                self._purge_accounts()
                rest_s = min(max(REST_PER_WORK * (time.monotonic() - started), POLL_S), MAX_REST_S)
                self._apply_retention()  # it comes once a day and at a start, so no erasure should wait longer for it
            except Stopping:
                return
            except (DatabaseError, OperatorError, OSError, sqlite3.Error) as error:
                self._complain(error)
                rest_s = RETRY_S

    def _purge_erasures(self) -> None:
        """Redis and ClickHouse each get their turn even if the other is down. What fails stays in the log."""
        control = self._registry.vault.current()
        self._first_seen_ms = {each: self._first_seen_ms.get(each, now_ms()) for each in self._erasures.unpurged()}
        settled = {each: ms + SETTLE_MS for each, ms in self._first_seen_ms.items() if ms + SETTLE_MS < now_ms()}
        batch = list(settled)[:MAX_BATCH]
        out_of_redis = self._purge_redis(control, batch)
        written = [each for each in batch if settled[each] < self._writer.written_until_ms]
        if written:
            self._purge_events(written)
        if done := out_of_redis.intersection(written):
            self._erasures.mark_purged(done)
            log.info("purged erased data", extra={"erasures": len(done)})
        for each in set(written) - done:  # it settles anew, so that a dead node holds up no other erasure
            del self._first_seen_ms[each]

    def _purge_accounts(self) -> None:
        """Redis comes last, since a refill may have copied a pair from the rows that go here."""
        pending = self._erasures.unpurged_accounts()
        self._accounts_seen_ms = {each: self._accounts_seen_ms.get(each, now_ms()) for each in pending}
        settled_ms = self._writer.written_until_ms - SETTLE_MS
        if not (batch := [each for each, ms in self._accounts_seen_ms.items() if ms < settled_ms][-MAX_ACCOUNTS:]):
            return
        purge_accounts(self._database, self._mutations, batch)
        control = self._registry.vault.current()
        try:
            for each in batch:
                erase_pairs(self._registry.nodes, control, each.site_id, each.digest, each.erased_at)
        except FAILURES as error:
            self._complain(error)
            self._accounts_seen_ms = {}  # they settle anew
            return
        if control.move is None:
            self._erasures.mark_accounts_purged(batch)
            log.info("purged erased accounts", extra={"erasures": len(batch)})

    def _purge_redis(self, control: Control, erasures: list[Erasure]) -> set[Erasure]:
        """Again, since a visit that raced the erasure, or a ring change, can have brought part of a profile back."""
        done = set()
        for each in erasures:
            try:
                if not each.is_removal:
                    erase_profile(self._registry.nodes, control, each.site_id, each.visitor_id)
                elif failures := delete_keys(self._registry.nodes, control, each.site_id):
                    raise next(iter(failures.values()))
                done.add(each)
            except FAILURES as error:
                self._complain(error)
        return done if control.move is None else set()  # a move may still copy what it read earlier

    def _purge_events(self, erasures: list[Erasure]) -> None:
        site_ids = [each.site_id for each in erasures if each.is_removal]
        visitor_ids = defaultdict(list)
        for each in erasures:
            if not each.is_removal:
                visitor_ids[each.site_id].append(each.visitor_id)
        for table in tables_of(Holds.EVENTS):
            self._mutations.purge(table, visitor_ids=visitor_ids)
        for table in tables_of(Holds.EVENTS, Holds.COUNTS, Holds.DEEDS):
            self._mutations.purge(table, site_ids=site_ids)
        self._mutations.purge("events", candidate_ids=visitor_ids)
        self._mutations.purge("events", related_ids=visitor_ids)
        for site_id, hashes in self._mutations.hashed(visitor_ids).items():
            named = template(__package__, "named_in_log").render(site=site_id, hashes=hashes)
            self._mutations.purge("audit_log", where=named, blanked="subject")

    def _apply_retention(self) -> None:
        """Whole days, so that there is work once a day, and when a site's retention changes."""
        today = self._pace.advance(now_ms(), time.monotonic_ns() // 10**6) // DAY_MS
        expiries = defaultdict(list, {today * DAY_MS: [BLANK_SITE]})
        for site in self._registry.vault.current().sites:
            expiries[max(today - site.retention_days, 0) * DAY_MS].append(site.id)
        if expiries != self._applied_expiries:
            for table in tables_of(Holds.EVENTS):
                self._mutations.purge(table, expiries=expiries)
            oldest = max(today - AUDIT_LOG_DAYS, 0) * DAY_MS
            self._mutations.purge("audit_log", expiries={oldest: [site for each in expiries.values() for site in each]})
            self._applied_expiries = expiries

    def _last_busy_ms(self, clock_ms: int) -> int:
        """The end of the last day with events. Not today, nor any later: a wrong clock may have stamped those."""
        (row,) = self._database.query(template(__package__, "last_day"), before=clock_ms // DAY_MS * DAY_MS // 1000)
        return int(row["last_day"]) * 1000 + DAY_MS if row["last_day"] else clock_ms

    def _complain(self, error: Exception) -> None:
        if self._complaints.is_due():
            log.error("cannot purge erased or expired data yet; will retry", extra={"reason": str(error)})
