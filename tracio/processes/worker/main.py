"""A worker: wires the compiled pipeline to the public socket, and follows the control document."""

import asyncio
import contextlib
import gc
import logging
import signal
import socket
import time

import uvloop

from tracio._core.base.limits import REDIS_TICK_MS, SEND_BUFFER_BYTES
from tracio._core.base.outbox import Outbox
from tracio._core.crypto.token import Keyring
from tracio._core.identity.score import Model
from tracio._core.identity.site import Site
from tracio._core.risk.addresses import AddressData
from tracio._core.risk.bots import KnownBots
from tracio._core.server.dispatch import Dispatcher
from tracio._core.server.guards import RateLimiter, RecentRequests
from tracio._core.server.http import Listener
from tracio._core.server.pipeline import Pipeline
from tracio._core.server.proxies import TrustedProxies
from tracio._core.server.sealer import Sealer
from tracio.addresses.loader import Loader
from tracio.base.logs import Throttle
from tracio.control.document import Control, SealKey
from tracio.control.seal_keys import seal_keys_of
from tracio.control.sites import is_local, read_origins
from tracio.control.vault import Vault
from tracio.events.ingest.flusher import Flusher
from tracio.events.ingest.spool import Spool
from tracio.identity.weights import load_weights
from tracio.processes.launch import BACKLOG, Launch
from tracio.processes.worker import balance
from tracio.processes.worker.pages import Pages
from tracio.stores.journal.follower import Follower
from tracio.stores.redis.sites import SiteStores
from tracio.webhooks.inbox import Inbox

log = logging.getLogger(__name__)

ACCEPTS_PER_TURN = 8  # uvloop accepts one connection per descriptor and turn, and a busy turn takes milliseconds
FOLLOW_S = 0.1
YOUNG_OBJECTS = 50_000  # requests leave no cycles, so the collector need not run for every few in flight
IDLE_GRACE_S = 0.5  # on stopping, a busy connection gets this long to be told in an answer
DRAIN_S = 5.0


class Worker:
    def __init__(self, launch: Launch) -> None:
        self._settings = settings = launch.settings
        self._index = launch.index
        self._shared = shared = launch.shared()
        self._cells, meters = shared.workers[launch.index], shared.meters[launch.index]
        self._vault = Vault(settings)
        self._model = Model(load_weights(settings.weights))
        inbox = Inbox(Vault(settings), shared, shared.inboxes[launch.index])  # a vault apart, for the flush thread
        self._flusher = Flusher(
            Spool(settings.directory), settings.spool_limit_mb << 20, shared, self._cells, inbox.offer
        )
        self._flusher.batcher.mirror_in(shared.mirrors[launch.index])
        outbox = Outbox(asyncio.get_running_loop())
        self._stores = SiteStores(settings.directory, outbox, meters)
        self._pages = Pages(launch.settings.admin_port)
        self._pipeline = Pipeline(
            outbox,
            meters,
            self._flusher.batcher,
            RateLimiter(shared.rate_slots, settings.rate_limit, shared.host.rate_seed),
            RecentRequests(shared.request_slots),
        )
        self._pipeline.audit(shared.tallies[launch.index], settings.audit_every)
        proxies = TrustedProxies(
            settings.trusted_networks, settings.forwarded_header, settings.proxy_hops, settings.tls_header
        )
        self._listener = Listener(
            Dispatcher(self._pipeline, proxies, self._pages, self._refresh, self._warn_of_proxy), settings.idle_timeout
        )
        self._applied: Control | None = None
        self._meters, self._shed, self._shed_complaints = meters, meters.counters()["shed"], Throttle()
        self._journal = Follower(settings.directory)
        self._erased = self._journal.erased
        self._address_data = Loader(settings.directory, settings.public_url, self._use_address_data)

    async def serve(self, listening: socket.socket) -> None:
        loop, stopping = asyncio.get_running_loop(), asyncio.Event()
        loop.add_signal_handler(signal.SIGTERM, stopping.set)
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._tick())]
            await self._journal.catch_up()
            await self._address_data.catch_up()
            await self._follow_once()
            tasks += group.create_task(self._follow()), group.create_task(self._address_data.follow())
            self._flusher.start()
            balance.keep_to_a_core(self._index, self._settings.workers)
            listening.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)  # connections inherit it
            servers = [
                await loop.create_server(self._listener, sock=listening.dup(), backlog=BACKLOG)
                for _ in range(ACCEPTS_PER_TURN)
            ]
            self._pages.is_ready = True
            gc.freeze()
            gc.set_threshold(YOUNG_OBJECTS)
            await stopping.wait()
            self._pages.is_ready = False
            for server in servers:
                server.close()
            await self._drain(listening)
            await self._stores.close()
            for task in tasks:
                task.cancel()
        self._flusher.stop(DRAIN_S)

    async def _drain(self, listening: socket.socket) -> None:
        """Answers every request that has begun, and those of the connections that wait to be accepted."""
        accepted: list[socket.socket] = []
        with listening, contextlib.suppress(OSError):
            while len(accepted) < BACKLOG:
                accepted.append(listening.accept()[0])
        self._listener.drain()
        for connection in accepted:
            await asyncio.get_running_loop().connect_accepted_socket(self._listener, connection)
        started = time.monotonic()
        while self._listener.connections and time.monotonic() < started + DRAIN_S:
            if time.monotonic() > started + IDLE_GRACE_S:
                self._listener.close_idle()
            await asyncio.sleep(0.01)

    async def _tick(self) -> None:
        ticks = answers = 0
        while True:
            nodes = self._stores.nodes
            for node in nodes:
                node.connection.tick()
            ticks += 1
            if ticks % (1000 // REDIS_TICK_MS) == 0:
                self._listener.tick()
                self._report_shedding()
            self._pipeline.lease_until_ns = self._shared.host.lease_until_ns
            self._cells.connections = len(self._listener.connections)
            self._cells.in_flight = self._pipeline.in_flight
            self._cells.redis_nodes_down = sum(not node.connection.is_up for node in nodes)
            if self._pages.is_ready:
                self._cells.heartbeat_ns = time.monotonic_ns()
            answers_per_s = (self._listener.answers - answers) * 1000 / REDIS_TICK_MS
            answers = self._listener.answers
            self._listener.surplus = balance.surplus(self._cells, self._shared.workers, answers_per_s)
            await asyncio.sleep(REDIS_TICK_MS / 1000)

    async def _follow(self) -> None:
        while True:
            await asyncio.sleep(FOLLOW_S)
            await self._follow_once()

    async def _follow_once(self) -> None:
        """Applies a new control document, and confirms it once nothing routed by the old one is under way."""
        self._journal.follow()
        control = self._vault.current()
        if self._applied is None or control.revision != self._cells.revision:
            await self._stores.connect(control)
            self._refresh()
            if self._applied is control:
                await self._stores.settle(control)
                self._cells.revision = control.revision

    def _refresh(self) -> None:
        control = self._vault.current()
        if control is self._applied or not self._stores.reaches(control):
            return
        stores = self._stores.assign(control)
        self._pipeline.keyring = Keyring(control.keys)
        self._pipeline.sites = {
            site.public_key.encode(): Site(
                site,
                stores[site.id],
                self._model,
                self._erased,
                self._settings.idle_days,
                _sealer(seal_keys_of(site)) if site.seal_keys else None,
                read_origins(self._settings.public_url) if is_local(site) else None,
            )
            for site in control.sites
        }
        self._pages.set_key(control.keys[-1])
        self._applied = control

    def _use_address_data(self, addresses: AddressData, bots: KnownBots) -> None:
        self._pipeline.addresses, self._pipeline.bots = addresses, bots

    def _report_shedding(self) -> None:
        if (shed := self._meters.counters()["shed"]) > self._shed and self._shed_complaints.is_due():
            log.warning("overloaded, so requests get 503; add cores or hosts", extra={"requests": shed - self._shed})
            self._shed = shed

    def _warn_of_proxy(self) -> None:
        if not self._shared.host.has_warned_of_proxy:
            self._shared.host.has_warned_of_proxy = True
            log.warning(
                f"ignoring {self._settings.forwarded_header} from a peer that is not trusted; if it is your proxy, "
                "name it with --trusted-proxy, or all visitors will share its address"
            )


def _sealer(keys: list[SealKey]) -> Sealer:
    # Not at the top: a worker whose sites seal nothing needs no user-agent parser and no SQL templates.
    from tracio.events.present.templates import event_json

    return Sealer(keys, event_json)


def run(launch: Launch) -> None:
    async def serve() -> None:
        await Worker(launch).serve(launch.listening_socket())

    uvloop.run(serve())
