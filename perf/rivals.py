"""The other servers that do tracio's job. Each has a Redis like tracio's private one, and a crowd of its own."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

from perf.load import HERE, OUT, Crowd
from perf.rigs import Rig, Script
from tests.harness.processes import program
from tests.harness.stores import ClickHouse, Redis
from tracio.processes.supervisor.children import children_of
from tracio.signals import SIGNALS

GO, STARLETTE = "Go", "Starlette"
SITE_KEY = "pk_" + "0" * 20
DEBIAN_GO = {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode"}


def _redis(stack: ExitStack, directory: Path) -> tuple[Redis, Path]:
    socket_path = directory / "socket"
    options = "--unixsocket", socket_path, "--appendonly", "yes", "--auto-aof-rewrite-min-size", "256mb"
    return stack.enter_context(Redis(directory, *options)), socket_path


def _rig(name: str, server: Script, redis: Redis, clickhouse: ClickHouse, visitors: int) -> Rig:
    workers = [server.process.pid, *children_of(server.process.pid)]
    pids = {f"worker {number}": pid for number, pid in enumerate(workers)}
    pids |= {"redis-server": redis.process.pid, "clickhouse": clickhouse.process.pid}
    return Rig(name, Crowd(redis.directory / "crowd", server.port, SITE_KEY, visitors), pids)


def starlette_rig(stack: ExitStack, directory: Path, visitors: int, clickhouse: ClickHouse) -> Rig:
    redis, socket_path = _redis(stack, directory / "starlette")
    server = stack.enter_context(Script(directory, "usual", f"unix://{socket_path}", clickhouse.url("default")))
    return _rig(STARLETTE, server, redis, clickhouse, visitors)


def go_rig(stack: ExitStack, directory: Path, visitors: int, clickhouse: ClickHouse) -> Rig:
    """`clickhouse` must listen for HTTP."""
    command = [program("go"), "build", "-o", OUT / "rival", "."]
    subprocess.run(list(map(str, command)), cwd=HERE / "rival", env=os.environ | DEBIAN_GO, check=True)
    redis, socket_path = _redis(stack, directory / "go")
    clickhouse.query((HERE / "rival/events.sql").read_text(), (HERE / "rival/hourly.sql").read_text())
    table = json.dumps([{"name": each.name, "type": each.type.name, "tier": each.tier} for each in SIGNALS])
    url = f"http://127.0.0.1:{clickhouse.http_port}/"
    server = stack.enter_context(Script(directory, OUT / "rival", socket_path, url, clickhouse.PASSWORD, table))
    return _rig(GO, server, redis, clickhouse, visitors)
