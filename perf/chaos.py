"""Steady traffic through each fault and through a ring change, and what each cost."""

import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from perf import nuisances
from perf.load import MAX_STOCK, MIX
from perf.report import print_table
from perf.stages import RATE, VISITORS, Fault, Stage
from tests.harness import faults
from tests.harness.disks import Filler, small_disk
from tests.harness.processes import eventually
from tests.harness.proxies import Relay
from tests.harness.stores import ClickHouse, ClusterNode, Redis, form_cluster

OVERLOAD_RATE, OVERLOAD_CONNECTIONS = 40_000, 8000

Rows = Iterator[list[object]]


def once(action: Callable[[], object]) -> Fault:
    """A fault that needs no undoing."""

    @contextmanager
    def fault() -> Iterator[None]:
        action()
        yield

    return fault


def on_a_ring(stack: ExitStack, directory: Path, clickhouse: ClickHouse) -> Rows:
    nodes = {name: stack.enter_context(Redis(directory / name, "--appendonly", "yes")) for name in "abcd"}
    stage = Stage(stack, clickhouse, directory / "ring", *(f"--redis={name}={nodes[name].url}" for name in "abc"))
    server, node, other_site = stage.server, nodes["b"], stage.server.add_site()

    def kill(child: str) -> Fault:
        return once(lambda: os.kill(server.children()[child], signal.SIGKILL))

    def restart_killed() -> None:
        server.kill()
        server.start()

    def zero(name: str) -> None:
        with (server.data_dir / name).open("r+b") as file:
            file.write(bytes(os.fstat(file.fileno()).st_size))

    yield stage.run("none", suppress, 12)
    yield stage.run("ring add", once(lambda: server.cli("ring", "add", f"d={nodes['d'].url}")), 0)
    yield stage.run("ring remove", once(lambda: server.cli("ring", "remove", "a")), 0)
    yield stage.run("Redis node dead", lambda: faults.dead(node))
    yield stage.run("Redis node stalled", lambda: faults.stalled(node))
    yield stage.run("Redis node loading", lambda: faults.loading(node), 0)
    yield stage.run("Redis node read-only", lambda: faults.read_only(node))
    yield stage.run("Redis node out of memory", lambda: faults.out_of_memory(node))
    yield stage.run("ClickHouse killed", lambda: faults.dead(clickhouse, signal.SIGKILL))
    yield stage.run("ClickHouse stalled for a minute", lambda: faults.stalled(clickhouse), 60)
    yield stage.run("worker killed", kill("worker 0"))
    yield stage.run("writer killed", kill("admin"))
    yield stage.run("supervisor killed, and started again", once(restart_killed), 0)
    yield stage.run("erased.index zeroed", once(lambda: zero("erased.index")))
    yield stage.run("erased.sqlite zeroed", once(lambda: zero("erased.sqlite")))
    yield stage.run("32 tabs with changing signals", lambda: nuisances.restless_tabs(server, other_site, 32))
    unread, unfinished = b"GET /v1/agent.js HTTP/1.1\r\n\r\n" * 1000, b"GET / HTTP/1.1\r\nEndless: " + b"x" * 60_000
    yield stage.run("200 clients that never read", lambda: nuisances.holding(server, unread, 200))
    yield stage.run("4,000 unfinished requests of 60 KB", lambda: nuisances.holding(server, unfinished, 4000))
    yield stage.run("100 clients looking up events", lambda: nuisances.look_up_flood(server, other_site, 100))
    before = stage.stored()
    flood = stage.crowd.paced(MIX, OVERLOAD_RATE, 3, OVERLOAD_CONNECTIONS, MAX_STOCK, pools=True)
    yield stage.row(f"{OVERLOAD_RATE:,} requests a second", flood, before)
    yield stage.run("after the overload", suppress)
    yield stage.run("Redis node emptied", once(lambda: node.client.flushall(asynchronous=True)))


def on_a_small_disk(stack: ExitStack, directory: Path, clickhouse: ClickHouse) -> Rows:
    disk = stack.enter_context(small_disk(directory / "disk", 512))
    stage = Stage(stack, clickhouse, disk / "small")
    yield stage.run("disk full, with the private Redis", lambda: Filler(disk), 10)
    yield stage.run("after the full disk", suppress)


def through_a_failover(stack: ExitStack, directory: Path, clickhouse: ClickHouse) -> Rows:
    old, new = (stack.enter_context(Redis(directory / name, "--repl-diskless-sync-delay", 0)) for name in "pq")
    new.client.replicaof("127.0.0.1", old.port)
    name = stack.enter_context(Relay(old.port))
    stage = Stage(stack, clickhouse, directory / "failover", f"--redis=a=redis://127.0.0.1:{name.port}")
    eventually(lambda: new.client.info("replication")["master_link_status"] == "up")

    def fail_over() -> None:
        old.client.execute_command("FAILOVER")
        eventually(lambda: new.client.info("replication")["role"] == "master")
        name.target_port = new.port

    yield stage.run("Redis fails over behind one name", once(fail_over))


def on_a_cluster(stack: ExitStack, directory: Path, clickhouse: ClickHouse) -> Rows:
    before, after = ([stack.enter_context(ClusterNode(directory / name)) for name in names] for names in ("uv", "wx"))
    for nodes in (before, after):
        form_cluster(nodes, [])
    name = stack.enter_context(Relay(before[0].port))
    stage = Stage(stack, clickhouse, directory / "cluster", f"--redis-cluster=redis://127.0.0.1:{name.port}")

    def move() -> None:
        for node in before:
            node.kill()
        time.sleep(1)
        name.target_port = after[0].port

    yield stage.run("Redis Cluster returns empty at new addresses", once(move))


def main() -> None:
    rows: list[list[object]] = []
    with tempfile.TemporaryDirectory() as name, ClickHouse(Path(name) / "clickhouse") as clickhouse:
        for deployment in (on_a_ring, on_a_small_disk, through_a_failover, on_a_cluster):
            with ExitStack() as stack:
                rows += deployment(stack, Path(name), clickhouse)
    header = ["fault", "requests", "degraded", "503", "other errors", "changed IDs, token", "changed IDs, no token"]
    title = f"The mix at {RATE:,} a second on {VISITORS:,} simulated visitors, with a ClickHouse server"
    print_table(title, [*header, "events lost", "events doubled", "p99 ms"], rows)


if __name__ == "__main__":
    main()
