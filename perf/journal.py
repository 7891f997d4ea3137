"""The journal at a million simulated erasures, beside a thousand and none: adding one, restarting, and catching up."""

import argparse
import random
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from perf.report import print_table
from tests.harness import devices
from tests.harness.processes import cpu_seconds, eventually
from tests.harness.server import Tracio
from tests.harness.stores import Redis
from tracio.base.clock import DAY_MS, now_ms
from tracio.control.nodes import Client
from tracio.control.settings import Settings
from tracio.control.vault import Vault
from tracio.events.ingest.scrub import Scrubber
from tracio.events.ingest.spool import Spool
from tracio.migrations import m0003_journal
from tracio.stores.journal.erasures import Erasure, ErasureLog
from tracio.stores.journal.exchange import Exchange
from tracio.stores.journal.follower import Follower
from tracio.stores.journal.store import Journal
from tracio.stores.journal.stream import Stream, position, survey

SMALL = 1_000
LOOK_UPS = 100_000
PATIENCE_S = 600
ERASURE = "DELETE /v4/visitors/ID"
KEY = bytes(32)


def new_id() -> str:
    return random.randbytes(10).hex()


def seed(directory: Path, count: int) -> None:
    """A log as 0.1.0 leaves it, with a year's erasures, all purged."""
    directory.mkdir(mode=0o700, exist_ok=True)
    rows = sorted((1, new_id(), now_ms() - random.randrange(365 * DAY_MS), 1) for _ in range(count))
    (directory / "erased.sqlite").unlink(missing_ok=True)
    with closing(sqlite3.connect(directory / "erased.sqlite")) as db, db:
        db.executescript(Path(__file__).with_suffix(".sql").read_text())
        db.executemany("INSERT INTO erased VALUES (?, ?, ?, ?)", rows)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(measures: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """Taken in turn, so that a busy moment slows all alike."""
    samples = [[measure() for measure in measures] for _ in range(rounds)]
    return list(map(statistics.median, zip(*samples, strict=True)))


def compared(name: str, values: Sequence[float], scale: float) -> list[object]:
    return [name, *(f"{value * scale:,.2f}" for value in values), f"{values[1] / values[0]:.2f}"]


class Host:
    """The parts of a server that follow the journal, without its processes."""

    def __init__(self, directory: Path, client: Client) -> None:
        directory.mkdir(exist_ok=True)
        self.log, self.journal, self.client = ErasureLog(directory), Journal(directory), client
        self.worker, self.scrubber = Follower(directory), Scrubber(Spool(directory))
        self.stream, self.exchange = Stream(client, KEY), Exchange(self.journal, KEY)

    def catch_up(self, count: int) -> list[object]:
        calls = []
        while not self.journal.row("count")[0] == count <= position(self.stream.survey().last):
            calls.append(seconds(self.sync))
        self.sync()
        return [len(calls), sum(calls), sum(calls) + len(calls) / 2, f"{max(calls):.2f}"]

    def sync(self) -> None:
        self.exchange(self.client)

    def erase_one(self) -> None:
        erasures = [Erasure(1, new_id(), now_ms())]
        self.stream.add(self.log.add(erasures))
        self.worker.follow()
        self.sync()
        self.scrubber.scrub([], [])
        assert self.worker.erased.has(1, erasures[0].visitor_id)
        assert self.log.unpurged() == erasures
        self.log.mark_purged(erasures)

    def look_up_ns(self) -> float:
        """Of CPU, for IDs that are not erased and whose buckets are scattered."""
        started = time.thread_time_ns()
        self.worker.erased.has(1, new_id(), LOOK_UPS)
        return (time.thread_time_ns() - started) / LOOK_UPS


def parts(stack: ExitStack, directory: Path, count: int) -> None:
    hosts = []
    for name, size in (("small", SMALL), ("large", count)):
        seed(directory / name, size)
        upgrade_s = seconds(partial(m0003_journal.migrate, directory / name))
        hosts.append(Host(directory / name, stack.enter_context(Redis(directory / f"{name}-redis")).client))
        refill = hosts[-1].catch_up(size)
    client = hosts[1].client
    rows = [["an emptied Redis", *refill], ["a new host", *Host(directory / "joining", client).catch_up(count)]]
    header = ["case", "calls", "work s", "with the sync's rests s", "longest call s"]
    print_table(f"Catching up with {count:,} erasures", header, rows)
    (directory / "large/erased.index").unlink()
    memory = client.info("memory")["used_memory"] / count
    disk = (directory / "large/erased.sqlite").stat().st_size / count
    print(f"\nUpgrading the file takes {upgrade_s:.1f} s, and rebuilding its index {seconds(hosts[1].sync):.1f} s.")
    print(f"An erasure takes {memory:.0f} bytes in Redis and {disk:.0f} on disk.")
    rows = [
        compared(name, medians([partial(seconds, partial(work, host)) for host in hosts], 101), 1e3)
        for name, work in (
            ("one erasure: log, index, Redis, scrubber and purger, ms", Host.erase_one),
            ("an idle sync, ms", Host.sync),
        )
    ]
    rows.append(compared("a worker's look-up, ns", medians([host.look_up_ns for host in hosts], 21), 1))
    print_table("The journal's parts", ["median", f"{SMALL:,}", f"{count:,}", "ratio"], rows)


def upgraded(stack: ExitStack, directory: Path, count: int) -> Tracio:
    Vault(Settings(data_dir=str(directory))).current()  # a server refuses a journal that has no secret beside it
    seed(directory, count)
    m0003_journal.migrate(directory)  # `parts` times this
    server = stack.enter_context(Tracio(directory, workers=1))
    with server.private_redis() as client:
        eventually(lambda: position(survey(client).last) >= count, PATIENCE_S)
    return server


def servers(stack: ExitStack, directory: Path, count: int) -> None:
    empty, small, large = (upgraded(stack, directory / f"server-{size}", size) for size in (0, SMALL, count))
    sites = {server: server.add_site() for server in (small, large)}

    def erase(server: Tracio) -> float:
        visitor_id = server.client(sites[server]).identify(devices.laptop()).visitor_id
        return seconds(lambda: server.api(sites[server], f"/v4/visitors/{visitor_id}", "DELETE"))

    def cpu(server: Tracio) -> float:
        return sum(map(cpu_seconds, [server.process.pid, *server.children().values()]))

    before = [cpu(server) for server in sites]
    rows = [compared(f"{ERASURE}, ms", medians([partial(erase, server) for server in sites], 40), 1e3)]
    used = [(cpu(server) - earlier) / 40 for server, earlier in zip(sites, before, strict=True)]
    rows.append(compared("CPU of all its processes for each, ms", used, 1e3))
    print_table("A whole server", ["", f"{SMALL:,}", f"{count:,}", "ratio"], rows)
    restarts = medians([partial(seconds, server.restart) for server in (empty, large)], 5)
    print_table("A restart", ["median", "none", f"{count:,}", "ratio"], [compared("private Redis, s", restarts, 1)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--erasures", type=int, default=1_000_000)
    count = parser.parse_args().erasures
    for measure in (parts, servers):
        with ExitStack() as stack:
            measure(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())), count)


if __name__ == "__main__":
    main()
