"""A decider's process. It needs only Redis and memory, so nothing that the admin process does can delay or end it."""

import asyncio
import gc
import logging
import re
import signal
import socket
import time
from urllib.parse import unquote

import uvloop

from tracio._core.base.errors import Refusal, unavailable
from tracio.base.errors import OperatorError
from tracio.base.logs import Throttle
from tracio.control.vault import Vault
from tracio.decisions.keys import KeysBySite
from tracio.decisions.lists.matcher import Matcher
from tracio.decisions.mailboxes import DisposableDomains
from tracio.decisions.meters import DecisionMeters
from tracio.decisions.questions import read_question
from tracio.decisions.service import DecisionService
from tracio.events.ingest.row_log import RowLog
from tracio.events.ingest.spool import Spool
from tracio.processes.admin_port import SecretKeys
from tracio.processes.decider.connection import Connection, Listener, Request
from tracio.processes.decider.forwarding import AdminProcess, RemoteRecord
from tracio.processes.launch import BACKLOG, Launch
from tracio.stores.clickhouse.schema.spooled import DECISION_ROWS
from tracio.stores.journal.follower import Follower
from tracio.webhooks.inbox import DecisionRelay

log = logging.getLogger(__name__)

TICK_S = 0.1
DRAIN_S = 3.0
YOUNG_OBJECTS = 20_000  # between collections; the default of 700 is a few decisions

# Whatever a browser gives as its event ID must be blocked. It must not miss the route.
_DECISION = re.compile(rb"(?:https?://[^/]*)?/v4/(?:events/([^?]*)/decision|decisions)(?:\?(.*))?", re.DOTALL)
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
        meters = DecisionMeters(self._cells)
        disposable = DisposableDomains(settings.disposable_domains)
        self._service = DecisionService(self._keys, self._lists, self._journal, self._rows, meters, disposable)
        self._relay = DecisionRelay(Vault(settings), shared, shared.decider_inboxes[index])
        self._listener = Listener(self._handle, settings.idle_timeout)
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

    async def _handle(self, connection: Connection, request: Request) -> bytes | Refusal | None:
        try:
            if request.method == b"POST" and (route := _DECISION.fullmatch(request.target)):
                return await self._decide(request, *route.groups())
            if request.method == b"GET" and request.target in (b"/healthz", b"/readyz"):
                return self._health(request.target == b"/readyz")
            return await self._admin.forward(connection, request)
        except Refusal as refusal:
            return refusal
        except OperatorError as error:
            if self._log_throttle.is_due():
                log.error("cannot read the journal or the control document", extra={"reason": str(error)})
            return unavailable("this host's journal is unavailable")
        except Exception:
            log.exception("a request failed")
            return Refusal(500, "failed", "an internal error, which the server has logged")

    async def _decide(self, request: Request, event_id: bytes | None, query: bytes | None) -> bytes:
        control, headers = self._vault.current(), dict(reversed(request.headers))  # the first of two counts
        authorization = headers.get(b"authorization", b"")
        site = self._secret_keys.admit(control, authorization.decode("latin-1"), to_change=True).site
        in_path = None if event_id is None else unquote(event_id.decode("latin-1"))
        question, idempotency_key = read_question(request.body, in_path, query, headers.get(b"idempotency-key"))
        if self._list_changes != (changes := self._shared.host.list_changes):
            self._list_changes = changes
            self._lists.refresh()
        record = RemoteRecord(self._admin, site.id, authorization, question.event_id or "")
        answer, key = await self._service.decide(control, site, question, idempotency_key, record)
        if key and site.webhooks:
            self._relay.hear(site, key.visitor_id, answer)
        return answer

    def _health(self, needs_redis: bool) -> bytes:
        """Decisions need Redis, and go on without ClickHouse."""
        if needs_redis and time.monotonic_ns() > self._shared.host.lease_until_ns:
            raise unavailable("this host has lost touch with the profile store")
        return _HEALTHY


async def _serve(launch: Launch) -> None:
    await Decider(launch).serve(launch.listening_socket())


def run(launch: Launch) -> None:
    uvloop.run(_serve(launch))
