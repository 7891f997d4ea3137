"""Steady traffic through each fault and through a ring change, and what each cost."""

import os
import resource
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

from harness import faults
from harness.processes import eventually
from harness.server import Tracio
from harness.stores import ClickHouse, Redis
from perf.load import DEGRADED, MIX, OTHER_ID, RETURNING, TOKENS, WITH_TOKEN, Crowd, Outcomes, percentile
from perf.report import print_table

VISITORS = 12_000
RATE = 2000
LEAD_S, FAULT_S, SLICE_S = 0.5, 2.0, 3.0
OVERLOAD_RATE, OVERLOAD_CONNECTIONS = 150_000, 8000

Fault = Callable[[], AbstractContextManager[object]]


class Stage:
    def __init__(self, stack: ExitStack, directory: Path) -> None:
        self.clickhouse = stack.enter_context(ClickHouse(directory / "clickhouse"))
        self.nodes = {name: stack.enter_context(Redis(directory / name, "--appendonly", "yes")) for name in "abcd"}
        ring = [f"--redis={name}={self.nodes[name].url}" for name in "abc"]
        self.server = Tracio(directory / "data", *ring, "--clickhouse", self.clickhouse.url("chaos"), workers=None)
        stack.enter_context(self.server)
        self.crowd = Crowd(directory / "crowd", self.server.port, self.server.add_site().public_key, VISITORS, True)

    def stored(self) -> tuple[int, int]:
        """All rows, and distinct events, once the spool has drained."""
        time.sleep(0.5)
        eventually(lambda: not any((self.server.data_dir / "spool").glob("*.batch")), 120)
        rows, events = self.clickhouse.query(
            "SELECT count(), uniqExact(visitor_id, timestamp, suffix) FROM chaos.events"
        )[0]
        return rows, events

    def run(self, name: str, fault: Fault, hold_s: float = FAULT_S) -> list[object]:
        """Traffic runs in slices, from before the fault until a whole slice after it."""
        before, is_over = self.stored(), threading.Event()

        def drive() -> Outcomes:
            slices = []
            while not is_over.is_set():
                slices.append(self.crowd.paced(MIX, RATE, SLICE_S))
            return np.concatenate([*slices, self.crowd.paced(MIX, RATE, SLICE_S)])

        with ThreadPoolExecutor(1) as pool:
            traffic = pool.submit(drive)
            try:
                time.sleep(LEAD_S)
                with fault():
                    time.sleep(hold_s)
            finally:
                is_over.set()
        return self.row(name, traffic.result(), before)

    def row(self, name: str, outcomes: Outcomes, before: tuple[int, int]) -> list[object]:
        rows, events = (after - earlier for after, earlier in zip(self.stored(), before, strict=True))
        status, changed = outcomes["status"], outcomes["flags"] & OTHER_ID != 0
        counts = [
            len(outcomes),
            (outcomes["flags"] & DEGRADED != 0).sum(),
            (status == 503).sum(),
            ((status != 200) & (status != 503)).sum(),
            (changed & (outcomes["kind"] == WITH_TOKEN)).sum(),
            (changed & (outcomes["kind"] == RETURNING)).sum(),
            max((status == 200).sum() - events, 0),
            rows - events,
        ]
        print(f"Done: {name}", *counts, f"{percentile(outcomes, 99):.1f}", file=sys.stderr)
        return [name, *(f"{count:,}" for count in counts), percentile(outcomes, 99)]

    @contextmanager
    def killed(self, child: str) -> Iterator[None]:
        os.kill(self.server.children()[child], signal.SIGKILL)
        yield

    @contextmanager
    def supervisor_killed(self) -> Iterator[None]:
        self.server.kill()
        self.server.start()
        yield

    @contextmanager
    def disk_full(self) -> Iterator[None]:
        """The kernel refuses the workers' writes past 100 bytes, their log's too."""
        workers = [pid for name, pid in self.server.children().items() if name.startswith("worker")]
        usual = [resource.prlimit(pid, resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY)) for pid in workers]
        yield
        for pid, limits in zip(workers, usual, strict=True):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)

    @contextmanager
    def ring(self, *arguments: str) -> Iterator[None]:
        self.server.cli("ring", *arguments)
        yield

    @contextmanager
    def emptied(self) -> Iterator[None]:
        self.nodes["b"].client.flushall(asynchronous=True)
        yield


def main() -> None:
    with ExitStack() as stack:
        stage = Stage(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        node, clickhouse = stage.nodes["b"], stage.clickhouse
        rows = [
            stage.run("none", suppress, 12),
            stage.run("ring add", lambda: stage.ring("add", f"d={stage.nodes['d'].url}"), 0),
            stage.run("ring remove", lambda: stage.ring("remove", "a"), 0),
            stage.run("Redis node dead", lambda: faults.dead(node)),
            stage.run("Redis node stalled", lambda: faults.stalled(node)),
            stage.run("Redis node loading", lambda: faults.loading(node), 0),
            stage.run("Redis node read-only", lambda: faults.read_only(node)),
            stage.run("Redis node out of memory", lambda: faults.out_of_memory(node)),
            stage.run("ClickHouse killed", lambda: faults.dead(clickhouse, signal.SIGKILL)),
            stage.run("ClickHouse stalled for a minute", lambda: faults.stalled(clickhouse), 60),
            stage.run("disk full", stage.disk_full),
            stage.run("worker killed", lambda: stage.killed("worker 0")),
            stage.run("writer killed", lambda: stage.killed("office")),
            stage.run("supervisor killed, and started again", stage.supervisor_killed, 0),
        ]
        before = stage.stored()
        rows.append(stage.row("overload", stage.crowd.paced(TOKENS, OVERLOAD_RATE, 2, OVERLOAD_CONNECTIONS), before))
        rows += [stage.run("after the overload", suppress), stage.run("Redis node emptied", stage.emptied)]
    header = ["fault", "requests", "degraded", "503", "other errors", "changed IDs, token", "changed IDs, no token"]
    title = (
        f"The mix at {RATE:,} a second on {VISITORS:,} simulated visitors, three Redis nodes and a ClickHouse server"
    )
    print_table(title, [*header, "events lost", "events doubled", "p99 ms"], rows)


if __name__ == "__main__":
    main()
