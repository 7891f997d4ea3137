"""What every route of the admin port shares: the stores, the threads that may block on them, and the keys."""

from typing import NamedTuple

from starlette.requests import Request

from tracio.base.shared_memory import SharedMemory, WorkerCells
from tracio.control.document import ApiKey, Control, Site
from tracio.control.registry import Registry
from tracio.decisions.lists.matcher import Matcher
from tracio.decisions.refill import Record
from tracio.decisions.service import DecisionService
from tracio.events.ingest.flusher import Flusher
from tracio.events.ingest.spool import Spool
from tracio.events.ingest.writer import Writer
from tracio.events.query.newest import Newest
from tracio.events.query.scope import SiteEvents
from tracio.processes.admin.audit_log import AuditLog, Subjects
from tracio.processes.admin.thread_pools import Caller, ThreadPool, caller
from tracio.stores.clickhouse.database import Database
from tracio.stores.journal.erasures import ErasureLog


class Access(NamedTuple):
    site: Site
    key: ApiKey


class Admin:
    def __init__(self, registry: Registry, database: Database, writer: Writer, shared: SharedMemory) -> None:
        self.registry = registry
        self.database = database
        self.writer = writer
        self.shared = shared
        self.newest = Newest(registry, database, writer, shared)
        self.erasures = ErasureLog(registry.settings.directory)
        self.lists = Matcher(registry.settings.directory)
        # Apart, so that no heavy search, busy visitor or stalled Redis node delays the look-up of an event.
        self.lookups = ThreadPool("lookup", threads=4, max_per_site=512, patience_s=6, timeout_s=8, is_urgent=True)
        self.counts = ThreadPool("count", threads=2, max_per_site=16, patience_s=4, timeout_s=8)
        self.scans = ThreadPool("scan", threads=3, max_per_site=64, patience_s=20, timeout_s=25)
        self.redis = ThreadPool("profiles", threads=3, max_per_site=64, patience_s=20, timeout_s=25)
        self.refills = ThreadPool("refill", threads=3, max_per_site=512, patience_s=20, timeout_s=25, is_urgent=True)
        self.pages = ThreadPool("page", threads=2, max_per_site=64, patience_s=20, timeout_s=25)
        self.decisions = DecisionService(
            registry, shared, self.lists, Record(self.events, self.refills.run, writer, database.is_shared)
        )
        self.audit_log, limit_bytes = AuditLog(self.erasures), registry.settings.spool_limit_mb << 20
        self.flusher = Flusher(
            Spool(registry.settings.directory), limit_bytes, shared, WorkerCells(), source=self.audit_log
        )
        self._indexed: Control | None = None
        self._by_digest: dict[bytes, Access] = {}

    def events(self, site: Site) -> SiteEvents:
        """From here on, the pools count the current request's work as that site's."""
        caller.set(Caller(site.id))
        return SiteEvents(self.database, self.erasures, site)

    def access(self, secret_key: str) -> Access | None:
        control = self.registry.vault.current()
        if control is not self._indexed:
            self._by_digest = {key.digest: Access(site, key) for site in control.sites for key in site.api_keys}
            self._indexed = control
        found = self._by_digest.get(ApiKey.digest_of(secret_key.strip()))
        return found if found and found.key.is_live else None

    def close(self) -> None:
        self.newest.close()
        for pool in (self.lookups, self.counts, self.scans, self.redis, self.refills, self.pages):
            pool.close()


def admin_of(request: Request) -> Admin:
    admin: Admin = request.app.state.admin
    return admin


def record(request: Request, action: str, subjects: Subjects = (), note: str = "") -> None:
    """In the audit log, under the name of whoever sent the request."""
    admin_of(request).audit_log.add(request.state.site, request.state.author, action, subjects, note)
