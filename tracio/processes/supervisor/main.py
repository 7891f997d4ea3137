"""`tracio serve`: starts the private Redis and the other processes, and stops them in reverse."""

import logging
import os
import shlex
import signal
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

import msgspec
from setproctitle import setproctitle

from tracio.base import fatal, logs
from tracio.base.directory_lock import lock_directory
from tracio.base.disk import Disk
from tracio.base.errors import OperatorError
from tracio.base.shared_memory import SharedMemory
from tracio.base.temp_folders import clear_leftovers
from tracio.control.document import PRIVATE_URL
from tracio.control.nodes import private_socket
from tracio.control.registry import Registry
from tracio.control.settings import Settings
from tracio.control.sites import DEMO_SITE
from tracio.control.webhooks import has_webhooks
from tracio.decisions.mailboxes import DisposableDomains
from tracio.events.ingest.row_log import adopt
from tracio.events.ingest.spool import OPEN_SUFFIX, Spool
from tracio.identity.weights import load_weights
from tracio.migrations.upgrade import upgrade
from tracio.processes.admin.dashboard.sessions import DEMO_KEY, ticket_for
from tracio.processes.admin_port import admin_socket
from tracio.processes.launch import Launch
from tracio.processes.supervisor import accuracy_file, ports, systemd
from tracio.processes.supervisor.aof import AppendOnlyFiles
from tracio.processes.supervisor.bootstrap import bootstrap
from tracio.processes.supervisor.children import Child, RedisChild, own_command
from tracio.processes.supervisor.disk_guard import DiskGuard
from tracio.processes.supervisor.sync import Sync
from tracio.stores.clickhouse.opening import require_database
from tracio.stores.redis.leases import LEASE_S
from tracio.stores.redis.server import redis_command
from tracio.webhooks import inbox

log = logging.getLogger(__name__)

WATCH_S = 0.1
TIDY_S = 0.5
START_TIMEOUT_S = 300.0  # a large private Redis takes a while to load
STOP_TIMEOUT_S = 12.0


class _Stop(Exception):
    pass


class Supervisor:
    def __init__(self, settings: Settings, stack: ExitStack, notify: Callable[[str], None]) -> None:
        self._settings = settings
        self._stack = stack
        self._registry = Registry(settings, notify=notify)
        self._shared = SharedMemory.create(settings.workers)
        self._children: list[Child] = []
        self._is_stopping = False
        self._has_webhook_sender = False
        self._tidy_at = 0.0
        self._accuracy_saves = logs.Throttle(accuracy_file.SAVE_S)
        self._complaints = logs.Throttle()
        self._disk_guard = DiskGuard(settings.directory, self._shared)
        Disk(settings.directory).make_room()
        self._lock = lock_directory(settings.directory)
        inherited = dict(enumerate(systemd.inherited_sockets()))
        self._public = inherited.get(0) or ports.listen(settings.host, settings.port, "--port")
        self._admin = inherited.get(1) or ports.listen(settings.admin_host, settings.admin_port, "--admin-port")

    def run(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._ask_to_stop)
        upgrade(self._settings)
        if PRIVATE_URL in bootstrap(self._registry).nodes.values():
            self._start_redis()
        self._disk_guard.watch()
        sync = Sync(self._registry, self._shared)
        if not has_webhooks(self._registry.vault.current()):
            inbox.clear(self._settings.directory)
        accuracy_file.restore(self._settings.directory, self._shared.tallies[0])
        self._stack.callback(self._save_accuracy)
        self._start_processes(sync)
        self._announce()
        systemd.notify("READY=1")
        while not self._is_stopping:
            for child in self._children:
                child.watch()
            self._look_after_files()
            if sync.is_alive():
                systemd.notify("WATCHDOG=1")
            time.sleep(WATCH_S)
        systemd.notify("STOPPING=1")

    def _ask_to_stop(self, *_: object) -> None:
        self._is_stopping = True

    def _look_after_files(self) -> None:
        try:
            self._disk_guard.watch()
            if time.monotonic() >= self._tidy_at:
                self._tidy_at = time.monotonic() + TIDY_S
                self._registry.vault.repair()
                clear_leftovers(self._settings.directory)
                self._start_webhook_sender_if_needed()
                if self._accuracy_saves.is_due():
                    self._save_accuracy()
        except (OperatorError, OSError) as error:
            if self._complaints.is_due():
                log.error("cannot look after the data directory", extra={"reason": str(error)})

    def _save_accuracy(self) -> None:
        site_ids = [site.id for site in self._registry.vault.current().sites]
        accuracy_file.save(self._settings.directory, self._shared.tallies, site_ids)

    def _start_redis(self) -> None:
        files, private = AppendOnlyFiles(self._settings.directory), {"private": PRIVATE_URL}
        files.directory.mkdir(mode=0o700, exist_ok=True)
        files.repair()
        command = redis_command(files.directory, private_socket(self._settings.directory), persistent=True)
        self._adopt([RedisChild(f"redis-server (its log is {files.directory / 'redis.log'})", command, [self._lock])])
        try:
            self._wait_until(lambda: bool(self._registry.nodes.on_each(private, False, lambda each: each.ping())[0]))
        except OperatorError as error:
            files.check()
            raise files.refusal(str(error), "mend what its log names; or ") from None
        self._disk_guard.include_redis()
        self._stack.callback(self._disk_guard.save)

    def _start_processes(self, sync: Sync) -> None:
        shared = self._shared
        # Workers start on the document that this host has just read, so the first lease needs no word from them.
        for cells in shared.workers:
            cells.revision = self._registry.vault.current().revision
        sync.sync()
        if not shared.host.lease_until_ns:
            log.warning("no Redis node takes writes, so answers are degraded", extra={"lease_s": LEASE_S})
        sync.start()
        self._stack.callback(sync.stop)
        for path in Spool(self._settings.directory).path.glob(f"*{OPEN_SUFFIX}"):
            adopt(path)
        behind = ports.listen_locally(path := admin_socket(self._settings.directory))
        self._stack.callback(path.unlink, missing_ok=True)
        self._adopt([self._launch("admin", 0, behind, lambda: shared.host.admin_heartbeat_ns)])
        self._stack.callback(behind.close)
        self._adopt(
            [
                self._launch("decider", index, self._admin, lambda cells=cells: cells.heartbeat_ns)  # type: ignore[misc]
                for index, cells in enumerate(shared.deciders)
            ]
        )
        self._stack.callback(self._admin.close)
        self._adopt(
            [
                self._launch("worker", index, self._public, lambda cells=cells: cells.heartbeat_ns)  # type: ignore[misc]
                for index, cells in enumerate(shared.workers)
            ]
        )
        # The port must close with the workers' copies, or connections would queue on it with nobody to accept them.
        self._stack.callback(self._public.close)
        self._wait_until(lambda: all(child.is_ready for child in self._children))

    def _start_webhook_sender_if_needed(self) -> None:
        if not self._has_webhook_sender and has_webhooks(self._registry.vault.current()):
            self._adopt([self._launch("webhooks", 0, None, lambda: self._shared.host.webhooks_heartbeat_ns)])
            self._has_webhook_sender = True

    def _launch(self, role: str, index: int, listening: socket.socket | None, heartbeat_ns: Callable[[], int]) -> Child:
        launch = Launch(self._settings, self._shared.descriptor, listening.fileno() if listening else None, index)
        descriptors = [self._lock, launch.shared_descriptor, *([listening.fileno()] if listening else [])]
        return Child(f"{role} {index}", own_command(role), descriptors, msgspec.json.encode(launch), heartbeat_ns)

    def _adopt(self, group: Sequence[Child]) -> None:
        """A group stops together, before the groups that were started earlier."""
        self._children += group
        for child in group:
            self._stack.callback(child.wait, STOP_TIMEOUT_S)
        for child in group:
            self._stack.callback(child.terminate)

    def _wait_until(self, is_done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_TIMEOUT_S
        while not is_done():
            if self._is_stopping:
                raise _Stop
            for child in self._children:
                if child.has_ended:
                    raise OperatorError(f"{child.name} ended while starting")
            if time.monotonic() > deadline:
                raise OperatorError(f"the server did not start within {START_TIMEOUT_S:.0f} seconds")
            time.sleep(0.02)

    def _announce(self) -> None:
        public, admin = ports.url_of(self._public), ports.url_of(self._admin)
        lines = ["tracio is ready", f"  public port  {public}", f"  dashboard    {admin}"]
        for site in self._registry.vault.current().sites:
            if site.name == DEMO_SITE:
                directory = shlex.quote(str(self._registry.settings.directory))
                flags = f"--port {self._public.getsockname()[1]} --admin-port {self._admin.getsockname()[1]}"
                ticket = ticket_for(site, DEMO_KEY)
                lines += [
                    f"  demo page    {public}/demo?key={site.public_key}#{ticket}",
                    f"  its visits   {admin}/login?ticket={ticket}  (read-only, for 12 hours)",
                    f"  its key      tracio site add-key {DEMO_SITE} --data-dir {directory}",
                    f"  more to see  tracio demo seed --data-dir {directory} {flags}",
                ]
        print("\n".join(lines), flush=True)


def serve(settings: Settings, notify: Callable[[str], None]) -> None:
    os.environ["SPT_NOENV"] = "1"  # or setproctitle overwrites the environment
    setproctitle("tracio serve")  # a URL on the command line may hold a password
    logs.configure("supervisor", settings.log_level)
    fatal.fail_with_threads()
    os.umask(0o077)
    ports.raise_file_limit()
    load_weights(settings.weights)
    DisposableDomains(settings.disposable_domains)
    require_database(settings)
    try:
        with ExitStack() as stack:
            Supervisor(settings, stack, notify).run()
    except _Stop:
        pass
