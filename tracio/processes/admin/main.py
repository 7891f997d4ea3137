"""The admin process: the writer thread, and on uvicorn every route but the decisions."""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import uvicorn
import uvloop

from tracio.base.clock import now_ms
from tracio.base.fatal import start_critical
from tracio.base.periodic import Periodic
from tracio.base.shared_memory import SharedMemory
from tracio.control.registry import Registry
from tracio.decisions.restore import OVERLAP_MS
from tracio.events.ingest.spool import Spool
from tracio.events.ingest.writer import Writer
from tracio.events.losses import LOST_EVENTS, has_lost_events
from tracio.events.query.scope import SiteEvents
from tracio.migrations import m0005_pairs
from tracio.privacy.purge import Purger
from tracio.processes.admin.app import make_app
from tracio.processes.admin.command_client import command_socket
from tracio.processes.admin.command_server import serve_commands
from tracio.processes.admin.priority import SWITCH_INTERVAL_S, lower_priority, with_low_priority
from tracio.processes.admin.state import Admin
from tracio.processes.launch import Launch
from tracio.stores.clickhouse.database import Database
from tracio.stores.clickhouse.opening import open_database
from tracio.stores.clickhouse.peers import PeerWatch

log = logging.getLogger(__name__)

STOP_REQUESTS_S = 3
STOP_WRITER_S = 5.0
STOP_PURGER_S = 1.0
STOP_PEERS_S = 0.5


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, admin: Admin, threads: list[Periodic]) -> None:
        super().__init__(config)
        self._admin = admin
        self._threads = threads

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        admin = self._admin
        jobs = admin.keys.keep_open(), admin.restorer.keep_whole(), admin.pair_changes.follow_splits()
        self._tasks = [start_critical(job) for job in (*jobs, serve_commands(admin))]
        await super().startup(sockets)
        gc.freeze()

    async def on_tick(self, counter: int) -> bool:
        if self._admin.writer.is_alive():
            self._admin.shared.host.admin_heartbeat_ns = time.monotonic_ns()
        return await super().on_tick(counter) or not all(thread.is_alive() for thread in self._threads)


def _catch_up_with_spool(admin: Admin) -> None:
    """What waits there since before this start may have missed a restore by another host, or the upgrade."""
    since_ms, started_ms = Spool(admin.registry.settings.directory).oldest_ms(), now_ms()

    def migrate() -> None:
        sites = [SiteEvents(admin.database, admin.erasures, site) for site in admin.registry.vault.current().sites]
        m0005_pairs.migrate(admin.database, sites, since_ms and max(since_ms - OVERLAP_MS, 0), started_ms)

    admin.restorer.preparation = lambda: asyncio.to_thread(migrate)
    for site in admin.registry.vault.current().sites if since_ms else ():
        admin.restorer.redo(site.id, since_ms or 0)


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
    writer = Writer(Spool(settings.directory), database, shared, ThreadPoolExecutor(1, "insert", lower_priority))
    signal.signal(signal.SIGTERM, lambda *_: None)  # uvicorn raises the signal again once it has stopped
    admin, threads = uvloop.run(_serve(launch, shared, database, writer))
    command_socket(settings.directory).unlink(missing_ok=True)
    for thread, timeout_s in threads.items():
        thread.stop(timeout_s)
    if any(thread.is_alive() for thread in threads):
        os._exit(0)  # Python would wait for an insert that ClickHouse has stalled
    admin.close()
    database.close()


async def _serve(
    launch: Launch, shared: SharedMemory, database: Database, writer: Writer
) -> tuple[Admin, dict[Periodic, float]]:
    """Also returns the threads, each with how long it may take to stop."""
    admin = Admin(Registry(launch.settings), database, writer, shared)
    _catch_up_with_spool(admin)
    config = uvicorn.Config(
        make_app(admin),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        http="httptools",
        ws="none",
        timeout_graceful_shutdown=STOP_REQUESTS_S,
    )
    purger, peers = Purger(admin.registry, database, admin.erasures, writer), PeerWatch(admin.registry, database)
    threads: dict[Periodic, float] = {writer: STOP_WRITER_S, purger: STOP_PURGER_S, peers: STOP_PEERS_S}
    writer.start()
    for thread in (purger, peers):
        with_low_priority(thread.start)
    await _Server(config, admin, list(threads)).serve([launch.listening_socket()])
    admin.audit_rows.close()
    return admin, threads
