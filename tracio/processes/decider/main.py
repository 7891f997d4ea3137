"""A decider's process. It needs only Redis and memory, so nothing that the admin process does can delay or end it."""

import asyncio
import gc
import logging
import signal
import socket
import time

import uvloop

from tracio._core.base.errors import Refusal, unavailable
from tracio._core.decisions.http import Connection, Listener, Request
from tracio._core.decisions.service import DecisionService
from tracio.base.errors import OperatorError
from tracio.base.logs import Throttle
from tracio.control.document import Control, Site
from tracio.control.vault import Vault
from tracio.decisions.devices import is_revoked
from tracio.decisions.keys import KeysBySite
from tracio.decisions.lists.matcher import Matcher
from tracio.decisions.mailboxes import DisposableDomains
from tracio.decisions.meters import DecisionMeters
from tracio.decisions.sources import Sources
from tracio.events.ingest.row_log import RowLog
from tracio.events.ingest.spool import Spool
from tracio.processes.admin_port import MAX_FORM_BYTES, SecretKeys
from tracio.processes.decider.forwarding import AdminProcess, RemoteRecord
from tracio.processes.launch import BACKLOG, Launch
from tracio.stores.clickhouse.schema.spooled import DECISION_ROWS
from tracio.stores.journal.follower import Follower
from tracio.webhooks.inbox import DecisionRelay

log = logging.getLogger(__name__)

TICK_S = 0.1
DRAIN_S = 3.0
YOUNG_OBJECTS = 20_000  # between collections; the default of 700 is a few decisions

_HEALTHY = b'{"status":"ok"}'


class Decider:
    def __init__(self, launch: Launch) -> None:
        settings, index = launch.settings, launch.index
        self._shared = shared = launch.shared()
        self._cells = shared.deciders[index]
        self._vault = Vault(settings)
        self._secret_keys = SecretKeys()
        self._admin = AdminProcess(settings.directory)
        self._keys = KeysBySite(self._vault, shared)
        self._lists, self._list_changes = Matcher(settings.directory), 0
        self._journal = Follower(settings.directory)
        spool, limit_bytes = Spool(settings.directory), settings.spool_limit_mb << 20
        self._rows = RowLog(spool, f"decider{index}", DECISION_ROWS, shared, shared.logs[index], limit_bytes)
        self._relay = DecisionRelay(Vault(settings), shared, shared.decider_inboxes[index])
        disposable = DisposableDomains(settings.disposable_domains)
        sources = Sources(self._lists, lambda keys, storage: is_revoked(self._journal, keys.site, storage), disposable)
        erased, meters = self._journal.erased, DecisionMeters(self._cells)
        service = DecisionService(self, self._keys, sources, erased, self._rows, meters, self._relay)
        self._listener = Listener(service, self._keys.outbox, settings.idle_timeout, MAX_FORM_BYTES)
        self._log_throttle = Throttle()

    async def serve(self, listening: socket.socket) -> None:
        loop, stopping = asyncio.get_running_loop(), asyncio.Event()
        loop.add_signal_handler(signal.SIGTERM, stopping.set)
        self._journal.follow()
        self._relay.start()
        async with asyncio.TaskGroup() as group:
            server = await loop.create_server(self._listener, sock=listening, backlog=BACKLOG)
            tasks = [group.create_task(each()) for each in (self._keys.keep_open, self._lists.follow, self._tick)]
            gc.freeze()
            gc.set_threshold(YOUNG_OBJECTS)
            await stopping.wait()
            server.close()
            self._listener.is_draining, deadline = True, time.monotonic() + DRAIN_S
            while self._listener.connections and time.monotonic() < deadline:
                self._listener.tick()
                await asyncio.sleep(0.01)
            await self._keys.close()
            for task in tasks:
                task.cancel()
        self._rows.close()
        self._relay.stop(DRAIN_S)

    async def _tick(self) -> None:
        while True:
            self._cells.heartbeat_ns = time.monotonic_ns()
            self._listener.tick()
            self._journal.follow()
            await asyncio.sleep(TICK_S)

    def refresh(self) -> Control:
        if self._list_changes != (changes := self._shared.host.list_changes):
            self._list_changes = changes
            self._lists.refresh()
        return self._vault.current()

    def admit(self, control: Control, authorization: bytes) -> tuple[Site, int | None, RemoteRecord]:
        site, key = self._secret_keys.admit(control, authorization.decode("latin-1"), to_change=True)
        return site, key.expires_at, RemoteRecord(self._admin, site.id, authorization)

    async def pass_on(self, connection: Connection, request: Request) -> bytes | Refusal | None:
        if request.method == b"GET" and request.target in (b"/healthz", b"/readyz"):
            return self._health(request.target == b"/readyz")
        return await asyncio.create_task(self._admin.forward(connection, request))

    def refusal_for(self, error: Exception) -> Refusal:
        if isinstance(error, Refusal):
            return error
        if isinstance(error, OperatorError):
            if self._log_throttle.is_due():
                log.error("cannot read the journal or the control document", extra={"reason": str(error)})
            return unavailable("this host's journal is unavailable")
        log.error("a request failed", exc_info=error)
        return Refusal(500, "failed", "an internal error, which the server has logged")

    def _health(self, needs_redis: bool) -> bytes:
        """Decisions need Redis, and go on without ClickHouse."""
        if needs_redis and time.monotonic_ns() > self._shared.host.lease_until_ns:
            raise unavailable("this host has lost touch with the profile store")
        return _HEALTHY


async def _serve(launch: Launch) -> None:
    await Decider(launch).serve(launch.listening_socket())


def run(launch: Launch) -> None:
    uvloop.run(_serve(launch))
