"""A real `tracio serve`, driven as an operator and a backend would."""

import json
import os
import signal
import sqlite3
import subprocess
import urllib.error
import urllib.request
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import redis

from tests.harness.commands import TRACIO, run_tracio
from tests.harness.constants import replacing
from tests.harness.processes import Service, eventually, free_port, freeze, has_ended
from tracio import ApiError, Client
from tracio.base.shared_memory import SharedMemory
from tracio.control.nodes import private_socket
from tracio.control.vault import HEADER_BYTES
from tracio.processes.supervisor.children import children_of
from tracio.stores.journal.rows import FILE as JOURNAL_FILE

__all__ = ["TRACIO", "Site", "Tracio", "run_tracio"]

_FOR_WORKERS = ("site", "set"), ("site", "seal-key"), ("keys", "rotate")  # the commands that change what they answer


class Site(NamedTuple):
    name: str
    public_key: str
    secret_key: str


class Tracio(Service):
    def __init__(
        self, data_dir: Path, *flags: object, workers: int | None = 2, program: Sequence[str] = TRACIO
    ) -> None:
        super().__init__(data_dir.with_name(f"{data_dir.name}.log"))
        self.data_dir = data_dir
        self.flags = ["--trusted-proxy", "127.0.0.1", *(["--workers", workers] if workers else []), *flags]
        self.program = program
        self.port, self.admin_port = free_port(), free_port()
        self.url, self.admin_url = f"http://127.0.0.1:{self.port}", f"http://127.0.0.1:{self.admin_port}"
        self._starts = 0

    def command(self) -> Sequence[object]:
        ports = ["--port", self.port, "--admin-port", self.admin_port]
        return [*self.program, "serve", "--data-dir", self.data_dir, *ports, *self.flags]

    def with_constants(self, constants: Mapping[str, float]) -> Self:
        """For its commands too."""
        self.environment |= replacing(constants)
        return self

    def is_ready(self) -> bool:
        starts, self._starts = self._starts, self.log.count("tracio is ready")
        return self._starts > starts

    def begin_log(self, name: str) -> None:
        """For its next start."""
        self.log_path, self._starts = self.log_path.with_suffix(f".{name}.log"), 0

    def children(self) -> dict[str, int]:
        """Process IDs by title, such as "worker 0", "admin" or "redis-server"."""
        pids = children_of(self.process.pid)
        titles = {pid: Path(f"/proc/{pid}/cmdline").read_text().strip("\0 ") for pid in pids}
        return {"redis-server" if "-server" in t else t.removeprefix("tracio "): pid for pid, t in titles.items()}

    def discard(self) -> None:
        """Ends a server whose data nobody will read again, without the half second or more of an orderly stop."""
        # Other hosts would wait for its leases, and the tests' ClickHouse can abort when a client vanishes.
        shares_a_store = any(str(flag).startswith(("--redis", "--clickhouse")) for flag in self.flags)
        if shares_a_store or self.process.poll() is not None:
            return
        self.freeze()  # or it would start its children again
        children = children_of(self.process.pid)
        for pid in children:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for pid in children:
            has_ended(pid, 60)
        self.kill()

    def freeze_child(self, title: str) -> int:
        """Stops it at a moment when it has not locked the journal, which the others need. Returns its process ID."""
        pid = self.children()[title]

        def is_frozen_without_the_lock() -> bool:
            freeze(pid)
            with closing(sqlite3.connect(self.data_dir / JOURNAL_FILE, timeout=0.5)) as journal:
                try:
                    journal.execute("BEGIN EXCLUSIVE")
                except sqlite3.OperationalError:
                    os.kill(pid, signal.SIGCONT)
                    return False
            return True

        eventually(is_frozen_without_the_lock)
        return pid

    def private_redis(self) -> Any:
        return redis.Redis(unix_socket_path=str(private_socket(self.data_dir)), protocol=2)

    def cli(self, *arguments: object) -> str:
        """Runs a command on this server's data directory, and returns what it printed."""
        words, environment = [*map(str, arguments), "--data-dir", str(self.data_dir)], self.full_environment
        if self.program == TRACIO:
            done = run_tracio(*words, environment=environment, timeout_s=600)
            if arguments[:2] in _FOR_WORKERS and self._starts and self.process.poll() is None:
                self.await_workers(self.revision)
        else:
            done = subprocess.run([*self.program, *words], capture_output=True, text=True, env=environment, timeout=600)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    @property
    def revision(self) -> int:
        """Of this host's control document."""
        return int((self.data_dir / "control").read_bytes()[4:HEADER_BYTES])

    def await_workers(self, revision: int) -> None:
        """Each follows the control document on a clock of its own, so an answer tells only of the one that gave it."""

        def is_shared_memory(path: Path) -> bool:
            with suppress(FileNotFoundError):
                return "memfd:tracio-shared" in str(path.readlink())
            return False

        workers = sum(title.startswith("worker") for title in self.children())
        with next(filter(is_shared_memory, Path(f"/proc/{self.process.pid}/fd").iterdir())).open("r+b") as file:
            cells = SharedMemory(file.fileno(), workers).workers
        eventually(lambda: all(each.revision >= revision for each in cells))

    def add_site(self, name: str = "", origins: Iterable[str] = ()) -> Site:
        flags = [f"--origin={origin}" for origin in origins]
        return Site(**json.loads(self.cli("site", "add", name or uuid.uuid4().hex, "--json", *flags)))

    def client(self, site: Site) -> Client:
        return Client(self.url, site.public_key)

    def api(self, site: Site, path: str, method: str = "GET", body: Any = None) -> Any:
        """Raises ApiError."""
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {site.secret_key}"}
        try:
            with urllib.request.urlopen(
                urllib.request.Request(self.admin_url + path, data, headers, method=method), timeout=30
            ) as response:
                return json.loads(response.read() or "null")
        except urllib.error.HTTPError as error:
            raise ApiError(error.code, **json.load(error)["error"]) from None

    def await_tables(self, site: Site) -> None:
        """A new server answers before it has made them, which on a busy machine outlasts the time for stopping."""
        eventually(lambda: self.api(site, "/v4/events?limit=1"), 120, ApiError)

    def event(self, site: Site, event_id: str) -> Any:
        """As first read. It is in ClickHouse by the time this returns, since a search waits for what was shown."""

        def read() -> Any:
            try:
                return self.api(site, f"/v4/events/{event_id}")
            except ApiError as error:
                if "did not answer in time" not in error.message:  # as while a new server makes its tables
                    raise

        event = eventually(read, 120, TimeoutError)
        self.api(site, f"/v4/events?limit=1&visitor_id={event['identification']['visitor_id']}&end=1")
        return event

    def metrics(self) -> dict[str, float]:
        """Each sample of /metrics, under its name and labels as written there."""
        with urllib.request.urlopen(f"{self.admin_url}/metrics", timeout=30) as response:
            lines = response.read().decode().splitlines()
        return {name: float(value) for name, _, value in (line.rpartition(" ") for line in lines if line[:1] != "#")}
