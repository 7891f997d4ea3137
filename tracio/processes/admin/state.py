"""What every route of the admin port shares: the stores, the threads that may block on them, and the keys."""

import asyncio
import time

from starlette.requests import Request

from tracio._core.base.errors import unavailable
from tracio.base.clock import now_ms
from tracio.base.shared_memory import SharedMemory
from tracio.control.document import Site
from tracio.control.nodes import FAILURES
from tracio.control.registry import Registry
from tracio.decisions.keys import KeysBySite
from tracio.decisions.pair_changes import PairChanges
from tracio.decisions.restore import Record, Restorer
from tracio.events.ingest.row_log import RowLog
from tracio.events.ingest.spool import Spool
from tracio.events.ingest.writer import START_WAIT_S, Writer
from tracio.events.query.newest import FLUSH_MS, Newest
from tracio.events.query.scope import SiteEvents
from tracio.privacy.profiles import erase_again
from tracio.processes.admin.audit_log import AuditLog, Subjects
from tracio.processes.admin.thread_pools import Caller, ThreadPool, caller
from tracio.processes.admin_port import SecretKeys
from tracio.stores.clickhouse.database import Database
from tracio.stores.clickhouse.schema.spooled import AUDIT_ROWS
from tracio.stores.journal.erasures import Erasure, ErasureLog

HOSTS_WAIT_S = 5.0
HOSTS_POLL_S = 0.05  # their leases give no signal


class Admin:
    """Make it on the event loop."""

    def __init__(self, registry: Registry, database: Database, writer: Writer, shared: SharedMemory) -> None:
        self.registry = registry
        self.database = database
        self.writer = writer
        self.shared = shared
        self.newest = Newest(registry, database, writer, shared)
        self.erasures = ErasureLog(registry.settings.directory)
        # Apart, so that no heavy search, busy visitor or stalled Redis node delays the look-up of an event.
        self.lookups = ThreadPool("lookup", threads=4, max_per_site=512, patience_s=6, timeout_s=8, is_urgent=True)
        self.counts = ThreadPool("count", threads=2, max_per_site=16, patience_s=4, timeout_s=8)
        self.scans = ThreadPool("scan", threads=3, max_per_site=64, patience_s=20, timeout_s=25)
        self.redis = ThreadPool("profiles", threads=3, max_per_site=64, patience_s=20, timeout_s=25)
        self.restores = ThreadPool("restore", threads=3, max_per_site=512, patience_s=20, timeout_s=25, is_urgent=True)
        self.pages = ThreadPool("page", threads=2, max_per_site=64, patience_s=20, timeout_s=25)
        spool, limit_bytes = Spool(registry.settings.directory), registry.settings.spool_limit_mb << 20
        self.audit_rows = RowLog(spool, "admin", AUDIT_ROWS, shared, shared.admin_log, limit_bytes)
        self.audit_log = AuditLog(self.audit_rows.append, self.erasures)
        self.secret_keys = SecretKeys()
        self._started_ms = now_ms()
        self.keys = KeysBySite(registry.vault, shared)
        progress = self.await_hosts, self._written_until_ms
        record = Record(self.events, self.restores.run, *progress, self._erase_again, self._is_unused)
        self.restorer = Restorer(self.keys, registry.vault, shared.host, record, registry.settings.idle_days)
        self.pair_changes = PairChanges(self.keys, registry.vault, record, self.restorer)

    def events(self, site: Site) -> SiteEvents:
        """From here on, the pools count the current request's work as that site's."""
        caller.set(Caller(site.id))
        return SiteEvents(self.database, self.erasures, site)

    async def await_hosts(self, until_ms: int) -> bool:
        """Until ClickHouse has what every running host had at that time. False if that takes too long."""
        deadline = time.monotonic() + HOSTS_WAIT_S + START_WAIT_S * self.writer.is_starting
        spooled_ms = until_ms + FLUSH_MS if self.database.is_shared else self.spooled_by_ms(until_ms)
        await asyncio.sleep((spooled_ms - now_ms()) / 1000)
        while self._written_until_ms() < spooled_ms:
            if time.monotonic() > deadline or self.writer.is_failing:
                return False
            if self.writer.written_until_ms < spooled_ms:
                await self.writer.next_round(deadline - time.monotonic())
            await asyncio.sleep(HOSTS_POLL_S * (self._written_until_ms() < spooled_ms))
        return True

    def spooled_by_ms(self, time_ms: int) -> int:
        """When the spool has all that this host had at that time, which may come from another host's clock."""
        flushed_ms = min(time_ms, now_ms()) + FLUSH_MS
        return min(flushed_ms, now_ms() + 1) if self.shared.is_all_spooled else flushed_ms

    def note_list_change(self) -> None:
        self.shared.host.list_changes += 1

    def _written_until_ms(self) -> int:
        own = self.writer.written_until_ms
        return min(own, self.shared.host.others_written_ms) if self.database.is_shared else own

    def _erase_again(self, site_id: int, since_ms: int) -> None:
        visitors = (Erasure(site_id, each, since_ms) for each in self.erasures.visitors_since(site_id, since_ms))
        accounts = self.erasures.accounts_since(site_id, since_ms)
        try:
            erase_again(self.registry.nodes, self.registry.vault.current(), [*accounts, *visitors])
        except FAILURES:
            raise unavailable("the profile store is unavailable") from None

    def _is_unused(self, site: Site) -> bool:
        """No process has recorded anything since the site was made."""
        latest_ms = max(self._started_ms, *(cells.last_open_ms for cells in self.shared.logs))
        is_open = any(cells.open_since_ms for cells in self.shared.logs)
        return latest_ms < site.created_at and not (is_open or self.database.is_shared or site.has_imports)

    def close(self) -> None:
        self.newest.close()
        for pool in (self.lookups, self.counts, self.scans, self.redis, self.restores, self.pages):
            pool.close()


def admin_of(request: Request) -> Admin:
    admin: Admin = request.app.state.admin
    return admin


def record(request: Request, action: str, subjects: Subjects = (), note: str = "") -> None:
    """In the audit log, under the name of whoever sent the request."""
    admin_of(request).audit_log.add(request.state.site, request.state.author, action, subjects, note)
