"""How soon a backend has an event that it asks for right after the visit, beside a release, in alternating rounds.

Each simulated backend makes a visit, reads its event, and goes on with the next. Only the read is timed.
"""

import argparse
import http.client
import itertools
import json
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from perf.load import MIX, Crowd
from perf.report import print_table
from tests.harness import devices
from tests.harness.releases import optimized_program
from tests.harness.server import TRACIO, Site, Tracio
from tests.harness.stores import ClickHouse, Redis
from tracio import Client

PERCENTS = (50, 95, 99)
SHARE_OF_PEAK = 0.5
BROWSERS_PER_BACKEND = 25
LEAD_IN_S = 1  # of identification, before and after the reads
WARM_UP_S = 1


class Hosts(NamedTuple):
    """Where visits go, and where they are read."""

    site: Site
    port: int
    admin_port: int


class Scene(NamedTuple):
    name: str
    backends: int
    is_busy: bool = False
    address: str | None = None  # of every visit


SCENES = (
    Scene("idle", 1),
    Scene("idle", 4),
    Scene("idle", 32),
    Scene("idle, one address", 4, address="100.127.0.1"),
    Scene("identifying", 1, is_busy=True),
    Scene("identifying", 32, is_busy=True),
)


class Reads(NamedTuple):
    times_ms: list[float]  # of all reads, refused or not
    refused: int
    rate: float  # of those answered


def browsers(hosts: Hosts, backend: int) -> Iterator[tuple[int, Client]]:
    """Each comes back with its token."""
    numbers = range(backend * BROWSERS_PER_BACKEND, (backend + 1) * BROWSERS_PER_BACKEND)
    return itertools.cycle((n, Client(f"http://127.0.0.1:{hosts.port}", hosts.site.public_key)) for n in numbers)


def read_fresh(hosts: Hosts, scene: Scene, seconds: float) -> Reads:
    """Raises if an answer is not the visit's, or its velocity misses the visit."""
    headers = {"Authorization": f"Bearer {hosts.site.secret_key}"}

    def backend(number: int) -> list[tuple[float, bool]]:
        outcomes = []
        with closing(http.client.HTTPConnection("127.0.0.1", hosts.admin_port, timeout=60)) as connection:
            for device, browser in itertools.takewhile(lambda _: time.monotonic() < end, browsers(hosts, number)):
                forwarded = {"X-Forwarded-For": scene.address or devices.address(device)}
                result = browser.identify(devices.laptop(device), headers=forwarded)
                asked = time.perf_counter()
                connection.request("GET", f"/v4/events/{result.event_id}", headers=headers)
                with connection.getresponse() as response:
                    event = json.load(response)
                outcomes.append(((time.perf_counter() - asked) * 1000, response.status == 200))
                if response.status not in (429, 503) and not (
                    event["identification"]["visitor_id"] == result.visitor_id
                    and event["velocity"]["events"]["5_minutes"] > 0
                ):
                    raise RuntimeError(f"a wrong answer: {event}")
        return outcomes

    end = (began := time.monotonic()) + seconds
    with ThreadPoolExecutor(scene.backends) as pool:
        outcomes = [each for own in pool.map(backend, range(scene.backends)) for each in own]
    answered = sum(is_answered for _, is_answered in outcomes)
    return Reads([ms for ms, _ in outcomes], len(outcomes) - answered, answered / (time.monotonic() - began))


class Deployment:
    """One host on its embedded stores, or two that share theirs."""

    def __init__(
        self, stack: ExitStack, directory: Path, program: Sequence[str], visitors: int, clickhouse: ClickHouse | None
    ) -> None:
        directory.mkdir()
        flags = []
        if clickhouse:
            redis = stack.enter_context(Redis(directory / "redis"))
            (secret := directory / "secret").write_text("a secret for two simulated hosts")
            flags = ["--redis", f"a={redis.url}", "--clickhouse", clickhouse.url(clickhouse.new_database())]
            flags += ["--secret-file", str(secret)]
        self.servers = [
            stack.enter_context(Tracio(directory / name, *flags, workers=1 if clickhouse else None, program=program))
            for name in ("ab" if clickhouse else "a")
        ]
        if clickhouse:
            self.servers[0].environment = {"TRACIO_SECRET_FILE": str(secret)}  # for its commands
        site = self.servers[0].add_site()
        self.hosts = Hosts(site, self.servers[0].port, self.servers[-1].admin_port)
        self.crowd = Crowd(directory / "crowd", self.hosts.port, site.public_key, visitors)
        self.settle()

    def run(self, backends: ProcessPoolExecutor, scene: Scene, visits_per_s: float, seconds: float) -> Reads:
        """The backends have a process of their own, so that they never wait for this one."""
        backends.submit(read_fresh, self.hosts, scene, WARM_UP_S).result()
        with ThreadPoolExecutor(1) as background:
            if scene.is_busy:
                load = background.submit(self.crowd.paced, MIX, visits_per_s, seconds + 2 * LEAD_IN_S)
                time.sleep(LEAD_IN_S)
            reads = backends.submit(read_fresh, self.hosts, scene, seconds).result()
        if scene.is_busy and (load.result()["status"] != 200).any():
            print(f"{scene.name}: {(load.result()['status'] != 200).mean():.1%} of the visits were shed")
        self.settle()
        return reads

    def settle(self) -> None:
        time.sleep(0.5)
        while self.servers[0].metrics()["tracio_spool_bytes"]:
            time.sleep(0.3)


def compare(title: str, deployments: dict[str, Deployment], rounds: int, seconds: int) -> None:
    """The first of the deployments is the release. Both get the same load: a share of the lower peak."""
    release, rows, peaks = next(iter(deployments)), [], []
    for each in deployments.values():
        peaks.append(each.crowd.wrk(MIX, seconds, 30_000 * seconds).rate)
        each.settle()
    visits_per_s = SHARE_OF_PEAK * min(peaks)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as backends:
        for scene in SCENES:
            measured: dict[str, list[Reads]] = {name: [] for name in deployments}
            for number in range(rounds):
                for name in sorted(deployments, reverse=bool(number % 2)):
                    measured[name].append(deployments[name].run(backends, scene, visits_per_s, seconds))
            times = {
                name: np.percentile([ms for each in own for ms in each.times_ms], PERCENTS).tolist()
                for name, own in measured.items()
            }
            rates = {name: statistics.fmean(each.rate for each in own) for name, own in measured.items()}
            for name, own in measured.items():
                ratios = f"{times[name][0] / times[release][0]:.2f}", rates[name] / (rates[release] or np.nan)
                refused = sum(each.refused for each in own)
                rows.append([scene.name, scene.backends, name, *times[name], rates[name], refused, *ratios])
    percentiles = [f"p{percent} ms" for percent in PERCENTS]
    header = ["host", "backends", "tracio", *percentiles, "reads/s", "refused", "ratio of p50", "ratio of rate"]
    print_table(f"A fresh event, {title}; identifying is {visits_per_s:,.0f} visits a second", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", default="0.1.0")
    parser.add_argument("--hosts", type=int, nargs="+", choices=(1, 2), default=[1, 2])
    parser.add_argument("--visitors", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seconds", type=int, default=4)
    arguments = parser.parse_args()
    programs = {arguments.release: optimized_program(arguments.release), "this checkout": TRACIO}
    for hosts in arguments.hosts:
        with ExitStack() as stack:
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            clickhouse = stack.enter_context(ClickHouse(directory / "clickhouse")) if hosts == 2 else None
            deployments = {
                name: Deployment(stack, directory / f"d{number}", program, arguments.visitors, clickhouse)
                for number, (name, program) in enumerate(programs.items())
            }
            title = "read on another host, with a ClickHouse server" if clickhouse else "with the embedded ClickHouse"
            compare(title, deployments, arguments.rounds, arguments.seconds)


if __name__ == "__main__":
    main()
