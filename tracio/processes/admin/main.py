"""The back office's process: the writer thread, and the admin port on uvicorn."""

import asyncio
import gc
import logging
import signal
import socket
import sys
import threading
import time

import uvicorn

from tracio.processes.admin.app import make_app
from tracio.processes.admin.command_server import serve_handovers
from tracio.processes.admin.state import Office
from tracio.processes.admin.priority import SWITCH_INTERVAL_S, with_low_priority
from tracio.processes.admin.shortcut import protocol_for
from tracio.control.registry import Registry
from tracio.stores.clickhouse.opening import open_database
from tracio.stores.clickhouse.peers import PeerWatch
from tracio.events.ingest.spool import Spool
from tracio.events.ingest.writer import Writer
from tracio.stores.clickhouse.losses import LOST_EVENTS, has_lost_events
from tracio.privacy.purge import Purger
from tracio.processes.admin.command_client import office_socket
from tracio.processes.launch import Launch
from tracio.webhooks.inbox import DecisionRelay

log = logging.getLogger(__name__)

STOP_REQUESTS_S = 3
STOP_FLUSHER_S = 1.0
STOP_WRITER_S = 5.0
STOP_PURGER_S = 1.0
STOP_PEERS_S = 0.5


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, office: Office, threads: list[threading.Thread]) -> None:
        super().__init__(config)
        self._office = office
        self._threads = threads

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._chores = [asyncio.create_task(self._office.lists.follow()), self._office.desk.open()]
        self._chores.append(asyncio.create_task(serve_handovers(self._office)))
        await super().startup(sockets)
        gc.freeze()

    async def on_tick(self, counter: int) -> bool:
        if self._office.writer.is_alive():
            self._office.board.host.office_heartbeat_ns = time.monotonic_ns()
        for chore in self._chores:
            if chore.done():
                chore.result()  # raises what ended it
        return await super().on_tick(counter) or not all(thread.is_alive() for thread in self._threads)


def _warn_of_unknown_options(url: str) -> None:
    from tracio.control.clickhouse_options import unknown_options  # the embedded ClickHouse needs no driver

    if unknown := unknown_options(url):
        log.warning("ClickHouse may ignore these options of its URL; check their spelling", extra={"options": unknown})


def run(launch: Launch) -> None:
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    settings, board = launch.settings, launch.board()
    if settings.clickhouse:
        _warn_of_unknown_options(settings.clickhouse)
    if has_lost_events(settings):
        log.warning(f"{LOST_EVENTS}; restore a backup to get them back")
    database = with_low_priority(lambda: open_database(settings))  # importing chdb starts the threads that merge
    writer = Writer(Spool(settings.directory), database, board)
    office = Office(Registry(settings), database, writer, board)
    config = uvicorn.Config(
        make_app(office),
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        http=protocol_for(office),
        ws="none",
        timeout_keep_alive=settings.idle_timeout,
        timeout_graceful_shutdown=STOP_REQUESTS_S,
    )
    purger = Purger(office.registry, database, office.erasures, writer)
    peers = PeerWatch(office.registry, database)
    relay = DecisionRelay(office.registry.vault, board)
    office.desk.listeners.append(relay.hear)
    threads = [writer, purger, peers, office.desk.flusher, office.flusher, relay]
    for thread in threads:
        with_low_priority(thread.start)
    signal.signal(signal.SIGTERM, lambda *_: None)  # uvicorn raises the signal again once it has stopped
    _Server(config, office, threads).run([launch.listening_socket()])
    office_socket(settings.directory).unlink(missing_ok=True)
    office.desk.flusher.stop(STOP_FLUSHER_S)
    office.flusher.stop(STOP_FLUSHER_S)
    relay.stop(STOP_FLUSHER_S)
    writer.stop(STOP_WRITER_S)
    purger.stop(STOP_PURGER_S)
    peers.stop(STOP_PEERS_S)
    if not any(thread.is_alive() for thread in threads):
        office.close()
        database.close()
