"""Decisions under twenty rules and a million list entries: their peak rate, and their time while visits pour in.

Each decides a fresh event of a simulated visitor, signs up a new account, and is allowed, which is the most work.
"""

import argparse
import itertools
import json
import re
import statistics
import tempfile
import time
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from perf import lists
from perf.load import MAX_STOCK, MIX, TOKENS, WrkResult, run_wrk
from perf.queries import Caller
from perf.report import print_table
from perf.rigs import Round, TracioRig, ceiling_rig
from perf.throughput import medians, rate
from tests.harness import devices
from tests.harness.processes import eventually
from tracio._core.events.event_id import EventIds
from tracio.control.registry import Registry
from tracio.control.settings import Settings
from tracio.decisions.restore import RULES_SPREAD_S
from tracio.decisions.rules.stored import starter_text, store

PEAK_CONNECTIONS = 64
PACED_CONNECTIONS, PACED_PAUSE_MS = 4, 10
MOST_PER_SECOND = 25_000
SAMPLES, REFUSALS = 41, 1_000
FILL_PATIENCE_S = 600
WITH_FACTS = "with five counters and ten facts"
FACTS = {"amount": 129.5, "card": "fp_91x", "coupon": "code-1"} | dict.fromkeys("abcdefg", 1)
UNDER_STARTER = "under the starter rules, as shadows"
STARTER = re.sub(r"(?m)^then = .*", r"\g<0>\nshadow = true", starter_text().replace("shadow = true\n", ""))
COUNTERS = Path(__file__).with_name("counters.toml").read_text()
SHARE_OF_PEAK = 0.5
LEAD_IN_S = 1
PAGES = ("/", "/events", "/rings", "/reviews?show=all", "/rules", "/accounts?q=count-1", "/lists")
READING_S = 1  # of each page


class Backends:
    def __init__(self, rig: TracioRig, entries: int) -> None:
        self._rig, directory = rig, rig.server.data_dir
        registry = self._registry = Registry(Settings(data_dir=str(directory)))
        self._ids = EventIds(registry.latest().site(rig.site.name).hash_key)
        self._path = directory.with_name("events.txt")
        self._accounts, self._pages = itertools.count(), itertools.cycle(PAGES)
        lists.fill(directory, rig.site.name, entries)
        lists.spread(directory)
        rig.settle()

    def gather(self, count: int) -> None:
        """Makes fresh events."""
        event_ids = self._rig.crowd.paced(TOKENS, 10_000, 1.1 * count / 10_000)["event_id"]
        lines = (f"{each.decode()} account-{next(self._accounts)}\n" for each in event_ids if each)
        self._path.write_text("".join(lines))
        self._rig.settle()

    def decide(self, connections: int, seconds: int, pause_ms: int, with_facts: bool = False) -> WrkResult:
        server, arguments = self._rig.server, (self._path, self._rig.site.secret_key, pause_ms, int(with_facts))
        return self._rig.all_allowed(lambda: run_wrk(server.admin_port, connections, seconds, "decide.lua", *arguments))

    def at_peak(self, seconds: int, with_facts: bool = False) -> Round:
        self.gather(MOST_PER_SECOND * seconds)
        return self._rig.measure(lambda: self.decide(PEAK_CONNECTIONS, seconds, 0, with_facts))

    def set_rules(self, text: str) -> None:
        """Returns once their counters are filled."""
        self._registry.edit(lambda control: store(control, self._rig.site.name, text))
        eventually(lambda: "degraded" not in self._ask(ip_address="192.0.2.1"), FILL_PATIENCE_S)
        time.sleep(RULES_SPREAD_S)
        self._rig.settle()

    def round_trips(self, **more: object) -> float:
        """That an allowed sign-up awaits: Redis's reads, less one for the last writes and one for asking this."""
        redis, browser, trips = self._rig.server.private_redis(), self._rig.server.client(self._rig.site), []
        for _ in range(SAMPLES):
            event_id = browser.identify(devices.laptop(), headers=devices.behind(1)).event_id
            before = redis.info("stats")["total_reads_processed"]
            self._ask(event_id=event_id, linked_id=f"account-{next(self._accounts)}", action="signup", **more)
            time.sleep(0.002)
            trips.append(redis.info("stats")["total_reads_processed"] - before - 2)
        return float(statistics.median(trips))

    def refused_bytes(self) -> float:
        """That each decision of one blocked device in a loop leaves in Redis."""
        redis, browser = self._rig.server.private_redis(), self._rig.server.client(self._rig.site)
        self._rig.server.api(self._rig.site, "/v4/lists", "POST", {"list": "block", "kind": "account", "value": "foe"})

        def size() -> int:
            reads = redis.pipeline(transaction=False)
            for key in redis.scan_iter("t[uw]:*", count=10_000):
                reads.memory_usage(key, samples=0)
            return sum(filter(None, reads.execute()))

        before = size()
        for _ in range(REFUSALS):
            event_id = browser.identify(devices.laptop(2), headers=devices.behind(2)).event_id
            if self._ask(event_id=event_id, linked_id="foe", action="signup")["decision"] != "block":
                raise RuntimeError("a decision was not refused")
        return (size() - before) / REFUSALS

    def _ask(self, **body: object) -> Any:
        headers = {"Authorization": f"Bearer {self._rig.site.secret_key}", "Idempotency-Key": uuid.uuid4().hex}
        request = Request(f"{self._rig.server.admin_url}/v4/decisions", json.dumps(body).encode(), headers)
        with urlopen(request) as response:
            return json.load(response)

    def beside_visits(self, share_of_peak: float, seconds: int) -> Round:
        """Each round finds the peak anew, since a shared machine's speed drifts."""
        self.gather(PACED_CONNECTIONS * 1000 // PACED_PAUSE_MS * (seconds + 1))
        visits_per_s = share_of_peak and share_of_peak * self._rig.run(MIX, seconds).wrk.rate
        with ThreadPoolExecutor(1) as background:
            if visits_per_s:
                paced = partial(self._rig.crowd.paced, stock=MAX_STOCK)
                visits = background.submit(paced, MIX, visits_per_s, seconds + 2 * LEAD_IN_S)
                time.sleep(LEAD_IN_S)
            result = self.decide(PACED_CONNECTIONS, seconds, PACED_PAUSE_MS)
        if visits_per_s and (shed := (visits.result()["status"] != 200).mean()):
            print(f"{shed:.1%} of the visits were shed")
        self._rig.settle()
        return Round(result, {}, {}, {})

    def beside_dashboard(self, seconds: int) -> Round:
        """While an analyst opens one page after another."""
        self.gather(PACED_CONNECTIONS * 1000 // PACED_PAUSE_MS * (seconds + 1))
        analyst = Caller(self._rig.server, self._rig.site.secret_key)
        with ThreadPoolExecutor(1) as background:
            deciding = background.submit(self.decide, PACED_CONNECTIONS, seconds, PACED_PAUSE_MS)
            while not deciding.done():
                analyst.text(next(self._pages))
                wait([deciding], READING_S)
        self._rig.settle()
        return Round(deciding.result(), {}, {}, {})


def report(rounds: dict[str, list[Round]], ceiling: float) -> None:
    rows = []
    for name, own in rounds.items():
        times = medians(own, lambda each: {"50": each.wrk.p50_ms, "95": each.wrk.p95_ms, "99": each.wrk.p99_ms})
        cpu = medians(own, lambda each: each.cpu_us)
        share = f"{rate(own) / ceiling:.3f}" if cpu else ""
        costs = (cpu.get(process, "") for process in ("decider", "admin", "redis-server"))
        rows.append([name, f"{rate(own):,.0f}", share, *times.values(), *costs])
    header = ["", "decisions/s", "of ceiling", "p50 ms", "p95 ms", "p99 ms", "deciders µs", "admin µs", "Redis µs"]
    print_table(f"Decisions (medians; the ceiling is {ceiling:,.0f} requests a second)", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=100_000)
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=4)
    arguments = parser.parse_args()
    seconds = arguments.seconds
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rig = TracioRig(stack, directory / "tracio", arguments.visitors)
        backends, ceiling = Backends(rig, arguments.entries), ceiling_rig(stack, directory, rig.crowd)
        rounds: dict[str, list[Round]] = defaultdict(list)
        for _ in range(arguments.rounds):
            rounds["ceiling"].append(ceiling.run(TOKENS, seconds))
            rounds["at their peak"].append(backends.at_peak(seconds))
            rounds["on an idle host"].append(backends.beside_visits(0, seconds))
            rounds["beside the dashboard"].append(backends.beside_dashboard(seconds))
            rounds["beside half of the peak of visits"].append(backends.beside_visits(SHARE_OF_PEAK, seconds))
            rounds["a visit, then its decision"].append(rig.run_decided(seconds))
        checks = [["round trips of an allowed sign-up", backends.round_trips()]]
        checks.append(["Redis bytes that a refused decision leaves", backends.refused_bytes()])
        backends.set_rules(lists.TWENTY_RULES + COUNTERS)
        for _ in range(arguments.rounds):  # the machine's speed drifts, so these have a ceiling of their own
            rounds["later ceiling"].append(ceiling.run(TOKENS, seconds))
            rounds[WITH_FACTS].append(backends.at_peak(seconds, with_facts=True))
        checks.append([f"round trips {WITH_FACTS}", backends.round_trips(facts=FACTS)])
        backends.set_rules(STARTER)
        rounds[UNDER_STARTER] = [backends.at_peak(seconds) for _ in range(arguments.rounds)]
        first, later = rate(rounds.pop("ceiling")), rate(rounds.pop("later ceiling"))
        share = (rate(rounds[WITH_FACTS]) / later) / (rate(rounds["at their peak"]) / first)
        report(rounds, first)
        print_table("Decisions", ["", ""], [*checks, [f"share of the rate that is kept {WITH_FACTS}", f"{share:.2f}"]])


if __name__ == "__main__":
    main()
