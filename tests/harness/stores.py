"""Real Redis and ClickHouse servers in temporary directories."""

import os
import subprocess
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote

import clickhouse_driver
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.harness.processes import Service, eventually, free_port, is_listening, program

_CONFIGS = Path(__file__).with_name("clickhouse")
_LIBRARY = Path(__file__).parents[2] / ".tools/clickhouse/node_modules/@chdb/lib-linux-x64-gnu/libchdb.so"


def redis_program() -> str:
    """TRACIO_TEST_REDIS names another build, such as Valkey."""
    return os.environ.get("TRACIO_TEST_REDIS") or program("redis-server")


class Redis(Service):
    def __init__(self, directory: Path, *options: object) -> None:
        super().__init__(directory / "log")
        self.directory = directory
        self.options = options
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client: Any = redis.Redis(
            "127.0.0.1", self.port, protocol=2, socket_timeout=30, retry=Retry(NoBackoff(), 0)
        )

    def command(self) -> Sequence[object]:
        place = ["--bind", "127.0.0.1", "--port", self.port, "--dir", self.directory]
        return [redis_program(), *place, "--save", "", "--enable-debug-command", "local", *self.options]

    def is_ready(self) -> bool:
        return is_listening(self.port)

    def stored(self, pattern: str = "t[pb]:*") -> set[bytes]:
        return set(self.client.scan_iter(pattern, count=5000))


class ClusterNode(Redis):
    def __init__(self, directory: Path) -> None:
        self.bus_port = free_port()
        timing = ["--cluster-node-timeout", 1000, "--repl-diskless-sync-delay", 0]
        super().__init__(directory, "--cluster-enabled", "yes", "--cluster-port", self.bus_port, *timing)

    def cluster(self, *arguments: object) -> Any:
        return self.client.execute_command("CLUSTER", *arguments)

    @property
    def id(self) -> str:
        return str(self.cluster("MYID").decode())


def form_cluster(primaries: Sequence[ClusterNode], replicas: Sequence[ClusterNode]) -> None:
    """Splits the slots evenly. The first replica follows the first primary, and so on."""
    nodes = [*primaries, *replicas]
    for index, node in enumerate(primaries):
        node.cluster("ADDSLOTSRANGE", index * 16384 // len(primaries), (index + 1) * 16384 // len(primaries) - 1)
    for index, node in enumerate(nodes):
        node.cluster("SET-CONFIG-EPOCH", index + 1)
    for index, node in enumerate(nodes):
        for other in nodes[:index]:
            node.cluster("MEET", "127.0.0.1", other.port, other.bus_port)
    for primary, replica in zip(primaries, replicas, strict=False):
        eventually(lambda r=replica, p=primary: r.cluster("REPLICATE", p.id), tolerate=redis.ResponseError)  # type: ignore[misc]
    eventually(lambda: all(b"cluster_state:ok" in node.cluster("INFO") for node in nodes))
    eventually(lambda: all(node.cluster("NODES").count(b"slave") == len(replicas) for node in nodes))
    eventually(lambda: all(node.client.info("replication")["master_link_status"] == "up" for node in replicas))


def clickhouse_config(name: str, **values: object) -> str:
    return Template((_CONFIGS / name).read_text()).substitute(values)


class ClickHouse(Service):
    """clickhouse/server.xml lists its users."""

    PASSWORD = "p@ss/word"

    def __init__(
        self,
        directory: Path,
        tls: tuple[Path, Path] | None = None,
        *,
        system_logs: bool = False,
        http: bool = False,
        is_relayed: bool = False,
    ) -> None:
        """`tls` is a certificate and its key. With `system_logs` it keeps the tables in which a query leaves traces.

        `is_relayed` costs some speed, and lets it outlive a client that vanishes.
        """
        super().__init__(directory / "log")
        self.directory = directory
        self.port, self.tls_port, self.http_port = free_port(), free_port(), free_port() if http else 0
        self._own_port = free_port() if is_relayed else self.port
        self._relay = (self.tls_port, *tls) if tls else (self.port,) * is_relayed
        self._logs = (_CONFIGS / "logs.xml").read_text() if system_logs else ""
        self.configure()

    def configure(self, cluster: str = "") -> None:
        config = clickhouse_config("server.xml", cluster=cluster, logs=self._logs, password=self.PASSWORD)
        (self.directory / "config.xml").write_text(config)

    def command(self) -> Sequence[object]:
        if not _LIBRARY.exists():
            raise RuntimeError("ClickHouse is not installed; run `make .tools/clickhouse/installed`")
        ports = self._own_port, self.http_port, *self._relay
        return [sys.executable, _CONFIGS / "listen.py", _LIBRARY, self.directory, *ports]

    def url(self, database: str, port: int | None = None, user: str = "admin") -> str:
        return f"clickhouse://{user}:{quote(self.PASSWORD, safe='')}@127.0.0.1:{port or self.port}/{database}"

    def is_ready(self) -> bool:
        return is_listening(self._own_port)

    def new_database(self) -> str:
        """Its name. Release 0.1.0 needs this, since it names its database before it creates it."""
        self.query(f"CREATE DATABASE {(name := f't{uuid.uuid4().hex}')}")
        return name

    def query(self, *statements: str) -> Any:
        """The rows of the last."""
        with clickhouse_driver.Client.from_url(self.url("default")) as client:
            return [client.execute(sql) for sql in statements][-1]

    def __exit__(self, *_: object) -> None:
        self.kill()  # a clean stop takes seconds, and the data is thrown away


def query_embedded(data_dir: Path, sql: str) -> tuple[int, ...]:
    """A row of numbers from a stopped server's store. chdb needs a process of its own."""
    script = "import chdb, sys; print(chdb.connect(sys.argv[1]).query(sys.argv[2], 'CSV'), end='')"
    output = subprocess.check_output([sys.executable, "-c", script, data_dir / "clickhouse", sql], text=True)
    return tuple(map(int, filter(None, output.strip().split(","))))
