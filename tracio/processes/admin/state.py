"""What every route of the admin port shares: the stores, the threads that may block on them, and the keys."""

from typing import NamedTuple

from starlette.requests import Request

from tracio.processes.admin.audit_log import AuditLog, Subjects
from tracio.processes.admin.thread_pools import Caller, Lane, caller
from tracio.base.shared_memory import Board, WorkerCells
from tracio.control.document import ApiKey, Control, Site
from tracio.control.registry import Registry
from tracio.decisions.service import Desk
from tracio.decisions.refill import Record
from tracio.stores.clickhouse.database import Database
from tracio.events.ingest.flusher import Flusher
from tracio.events.ingest.spool import Spool
from tracio.events.ingest.writer import Writer
from tracio.events.query.newest import Newest
from tracio.events.query.scope import SiteEvents
from tracio.stores.journal.erasures import ErasureLog
from tracio.decisions.lists.matcher import Matcher


class Access(NamedTuple):
    site: Site
    key: ApiKey


class Office:
    def __init__(self, registry: Registry, database: Database, writer: Writer, board: Board) -> None:
        self.registry = registry
        self.database = database
        self.writer = writer
        self.board = board
        self.newest = Newest(registry, database, writer, board)
        self.erasures = ErasureLog(registry.settings.directory)
        self.lists = Matcher(registry.settings.directory)
        # Apart, so that no heavy search, busy visitor or stalled Redis node delays the look-up of an event.
        self.lookups = Lane("lookup", threads=4, max_per_site=512, patience_s=6, timeout_s=8, is_urgent=True)
        self.counts = Lane("count", threads=2, max_per_site=16, patience_s=4, timeout_s=8)
        self.scans = Lane("scan", threads=3, max_per_site=64, patience_s=20, timeout_s=25)
        self.redis = Lane("profiles", threads=3, max_per_site=64, patience_s=20, timeout_s=25)
        self.refills = Lane("refill", threads=3, max_per_site=512, patience_s=20, timeout_s=25, is_urgent=True)
        self.pages = Lane("page", threads=2, max_per_site=64, patience_s=20, timeout_s=25)
        self.desk = Desk(registry, board, self.lists, Record(self.events, self.refills.run, writer, database.is_shared))
        self.audit_log, limit_bytes = AuditLog(self.erasures), registry.settings.spool_limit_mb << 20
        self.flusher = Flusher(
            Spool(registry.settings.directory), limit_bytes, board, WorkerCells(), source=self.audit_log
        )
        self._indexed: Control | None = None
        self._by_digest: dict[bytes, Access] = {}

    def events(self, site: Site) -> SiteEvents:
        """From here on, the lanes count the current request's work as that site's."""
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
        for lane in (self.lookups, self.counts, self.scans, self.redis, self.refills, self.pages):
            lane.close()


def office_of(request: Request) -> Office:
    office: Office = request.app.state.office
    return office


def record(request: Request, deed: str, subjects: Subjects = (), note: str = "") -> None:
    """In the audit log, under the name of whoever sent the request."""
    office_of(request).audit_log.add(request.state.site, request.state.author, deed, subjects, note)
