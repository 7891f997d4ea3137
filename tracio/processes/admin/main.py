"""The admin process: the writer thread, and the admin port on uvicorn."""

import asyncio
import gc
import logging
import signal
import socket
import sys
import time

import uvicorn

from tracio.base.periodic import Periodic
from tracio.control.registry import Registry
from tracio.events.ingest.spool import Spool
from tracio.events.ingest.writer import Writer
from tracio.events.losses import LOST_EVENTS, has_lost_events
from tracio.privacy.purge import Purger
from tracio.processes.admin.app import make_app
from tracio.processes.admin.command_client import command_socket
from tracio.processes.admin.command_server import serve_commands
from tracio.processes.admin.priority import SWITCH_INTERVAL_S, with_low_priority
from tracio.processes.admin.shortcut import protocol_for
from tracio.processes.admin.state import Admin
from tracio.processes.launch import Launch
from tracio.stores.clickhouse.opening import open_database
from tracio.stores.clickhouse.peers import PeerWatch
from tracio.webhooks.inbox import DecisionRelay

log = logging.getLogger(__name__)

STOP_REQUESTS_S = 3
STOP_FLUSHER_S = 1.0
STOP_WRITER_S = 5.0
STOP_PURGER_S = 1.0
STOP_PEERS_S = 0.5


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, admin: Admin, threads: list[Periodic]) -> None:
        super().__init__(config)
        self._admin = admin
        self._threads = threads

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._tasks = [asyncio.create_task(self._admin.lists.follow()), self._admin.decisions.open()]
        self._tasks.append(asyncio.create_task(serve_commands(self._admin)))
        await super().startup(sockets)
        gc.freeze()

    async def on_tick(self, counter: int) -> bool:
        if self._admin.writer.is_alive():
            self._admin.shared.host.admin_heartbeat_ns = time.monotonic_ns()
        for task in self._tasks:
            if task.done():
                task.result()  # raises what ended it
        return await super().on_tick(counter) or not all(thread.is_alive() for thread in self._threads)


def _warn_of_unknown_options(url: str) -> None:
    from tracio.control.clickhouse_options import unknown_options  # the embedded ClickHouse needs no driver

    if unknown := unknown_options(url):
        log.warning("ClickHouse may ignore these options of its URL; check their spelling", extra={"options": unknown})


def run(launch: Launch) -> None:
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    settings, shared = launch.settings, launch.shared()
    if settings.clickhouse:
        _warn_of_unknown_options(settings.clickhouse)
    if has_lost_events(settings):
        log.warning(f"{LOST_EVENTS}; restore a backup to get them back")
    database = with_low_priority(lambda: open_database(settings))  # importing chdb starts the threads that merge
    writer = Writer(Spool(settings.directory), database, shared)
    admin = Admin(Registry(settings), database, writer, shared)
    config = uvicorn.Config(
        make_app(admin),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        http=protocol_for(admin),
        ws="none",
        timeout_keep_alive=settings.idle_timeout,
        timeout_graceful_shutdown=STOP_REQUESTS_S,
    )
    purger = Purger(admin.registry, database, admin.erasures, writer)
    peers = PeerWatch(admin.registry, database)
    relay = DecisionRelay(admin.registry.vault, shared)
    admin.decisions.listeners.append(relay.hear)
    threads = [writer, purger, peers, admin.decisions.flusher, admin.flusher, relay]
    for thread in threads:
        with_low_priority(thread.start)
    signal.signal(signal.SIGTERM, lambda *_: None)  # uvicorn raises the signal again once it has stopped
    _Server(config, admin, threads).run([launch.listening_socket()])
    command_socket(settings.directory).unlink(missing_ok=True)
    admin.decisions.flusher.stop(STOP_FLUSHER_S)
    admin.flusher.stop(STOP_FLUSHER_S)
    relay.stop(STOP_FLUSHER_S)
    writer.stop(STOP_WRITER_S)
    purger.stop(STOP_PURGER_S)
    peers.stop(STOP_PEERS_S)
    if not any(thread.is_alive() for thread in threads):
        admin.close()
        database.close()
