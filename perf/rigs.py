"""The servers under measurement, each with its crowd and its processes."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from perf.lists import TWENTY_RULES
from perf.load import CONNECTIONS, MIX, OUT, Crowd, Workload, WrkResult
from tests.harness import devices, ipdata
from tests.harness.processes import Service, cpu_seconds, eventually, free_port, is_listening
from tests.harness.server import TRACIO, Tracio
from tests.harness.stores import ClickHouse, query_embedded
from tracio._core.base.meters import STAGES
from tracio._core.events.table import MATCHES
from tracio.client import Result
from tracio.processes.supervisor.children import children_of

ADDRESS_DATA_SCALE = 0.1  # of the public files' size
FIRST_GUESS_RATE = 40_000
FIRST_GUESS_DECIDED_RATE = 3_000
STOCK_MARGIN = 1.3
SETTLE_POLLS = 2000


class Script(Service):
    """One of this package's servers: a module, or a program that has been built. Its first argument is its port."""

    def __init__(self, directory: Path, name: str | Path, *arguments: object) -> None:
        super().__init__(directory / f"{Path(name).name}.log")
        self.port = free_port()
        start = [name] if isinstance(name, Path) else [sys.executable, "-m", f"perf.{name}"]
        self._command = [*start, self.port, *arguments]

    def command(self) -> Sequence[object]:
        return self._command

    def is_ready(self) -> bool:
        return is_listening(self.port)


class Round(NamedTuple):
    wrk: WrkResult
    cpu_us: dict[str, float]  # per request, by process
    stage_us: dict[str, float]
    matches: dict[str, float]  # shares
    redis_commands: float = 0  # per request, with those that scripts call
    paced_p99_ms: float = 0


class Rig:
    def __init__(self, name: str, crowd: Crowd, pids: dict[str, int], port: int | None = None) -> None:
        self.name = name
        self.crowd = crowd
        self.pids = pids
        self.port = port
        self._best_rates: dict[Workload, float] = {}

    def run(self, workload: Workload, seconds: int) -> Round:
        def load() -> WrkResult:
            stock = int(STOCK_MARGIN * self._best_rates.get(workload, FIRST_GUESS_RATE) * seconds)
            result = self.crowd.wrk(workload, seconds, stock, self.port)
            self._best_rates[workload] = max(self._best_rates.get(workload, 0), result.rate)
            return result

        return self.measure(load)

    def measure(self, load: Callable[[], WrkResult]) -> Round:
        """Work that outlasts the load, such as the last insert, is added to the round's time, spread over the cores."""
        before = {name: cpu_seconds(pid) for name, pid in self.pids.items()}
        result = load()
        busy_s = self.cpu_s()
        self.settle()
        result = result._replace(seconds=result.seconds + (self.cpu_s() - busy_s) / len(os.sched_getaffinity(0)))
        cpu_s = Counter({"wrk": result.cpu_s})
        for name, pid in self.pids.items():
            cpu_s[name.rstrip(" 0123456789")] += cpu_seconds(pid) - before[name]  # type: ignore[assignment]
        return Round(result, {name: 1e6 * used / result.requests for name, used in cpu_s.items()}, {}, {})

    def settle(self) -> None:
        """Waits for the work that outlasts a round, so that it counts here and disturbs no other."""
        for _ in range(100):
            before = self.cpu_s()
            time.sleep(0.3)
            is_rewriting = "redis-server" in self.pids and children_of(self.pids["redis-server"])
            if not is_rewriting and self.cpu_s() - before < 0.045:
                return

    def cpu_s(self) -> float:
        return sum(map(cpu_seconds, self.pids.values()))


class TracioRig(Rig):
    """tracio with every setting at its default, but for the stores and the trusted proxy.

    It has simulated address data and twenty rules, unless it `is_bare`, as a release without them must be.
    """

    def __init__(
        self,
        stack: ExitStack,
        directory: Path,
        visitors: int,
        clickhouse: ClickHouse | None = None,
        program: Sequence[str] = TRACIO,
        *,
        is_bare: bool = False,
        is_sealed: bool = False,
    ) -> None:
        flags = ["--clickhouse", clickhouse.url(directory.name)] if clickhouse else []
        self._decided_rate: float = FIRST_GUESS_DECIDED_RATE
        self._answered_earlier = 0  # a restart clears the metrics
        self.server = stack.enter_context(Tracio(directory, *flags, workers=None, program=program))
        self.site = self.server.add_site()
        if is_sealed:
            self.server.cli("site", "seal-key", self.site.name)
        if not is_bare:
            self._turn_everything_on(is_sealed)
        crowd = Crowd(directory / "crowd", self.server.port, self.site.public_key, visitors)
        pids = self.server.children() | ({"clickhouse": clickhouse.process.pid} if clickhouse else {})
        kind = "server" if clickhouse else "sealed" if is_sealed else "embedded"
        super().__init__(f"tracio, {kind}", crowd, pids)
        self.settle()

    def _turn_everything_on(self, is_sealed: bool) -> None:
        rules = self.server.data_dir.with_suffix(".toml")
        rules.write_text(TWENTY_RULES)
        self.server.cli("rules", "set", self.site.name, rules)
        for kind, path in ipdata.simulate(OUT / "ipdata", ADDRESS_DATA_SCALE).items():
            self.server.cli("ipdata", "add", kind, path)

        def identify() -> Result:
            return self.server.client(self.site).identify(devices.laptop(), headers=devices.behind(1))

        eventually(lambda: "geolocation" in self.server.event(self.site, identify().event_id)["ip_info"]["v4"])
        self._answered_earlier = self.answered
        self.server.restart()  # every worker then has the data, and no reader's index follows the spool
        if is_sealed and not identify().sealed_result:
            raise RuntimeError("the seal key is not in use")

    def settle(self) -> None:
        for _ in range(SETTLE_POLLS):
            metrics = self.server.metrics()
            if self._answered(metrics) == metrics["tracio_events_written_total"]:
                return super().settle()
            time.sleep(0.3)
        raise RuntimeError("some events were never written")

    def measure(self, load: Callable[[], WrkResult]) -> Round:
        with self.server.private_redis() as redis:
            before = redis.info("stats")["total_commands_processed"]
            result = super().measure(load)
            commands = redis.info("stats")["total_commands_processed"] - before
        return result._replace(redis_commands=commands / result.wrk.requests)

    def run_decided(self, seconds: int) -> Round:
        """A visit of the mix and then its decision, for about that long. A time is that of both."""
        arguments = MIX, int(self._decided_rate * seconds), self.server.admin_port, self.site.secret_key
        result = self.measure(lambda: self.all_allowed(lambda: self.crowd.decided(*arguments)))
        self._decided_rate = result.wrk.rate
        return result

    def all_allowed(self, load: Callable[[], WrkResult]) -> WrkResult:
        """Raises unless every decision was an allow."""
        before, result = self.server.metrics(), load()
        added = {name: value - before[name] for name, value in self.server.metrics().items() if name in before}
        if added['tracio_decisions_total{decision="allow"}'] < result.requests or any(
            added[f"tracio_{name}_total"] for name in ("decisions_degraded", "decisions_dropped", "rule_failures")
        ):
            raise RuntimeError("some decisions took a shortcut")
        return result

    def run(self, workload: Workload, seconds: int) -> Round:
        """Raises if any request took a shortcut that real traffic would not."""
        before = self.server.metrics()
        result = super().run(workload, seconds)
        added = {name: value - before.get(name, 0) for name, value in self.server.metrics().items()}
        answered = self._answered(added)
        matches = {match: added[f'tracio_requests_total{{outcome="{match}"}}'] / answered for match in MATCHES}
        if not 0 <= answered - result.wrk.requests <= CONNECTIONS:
            raise RuntimeError(f"wrk counted {result.wrk.requests} answers, and the server {answered}")
        if added["tracio_replayed_total"] or added["tracio_degraded_total"]:
            raise RuntimeError("some requests were replayed or degraded")
        expected = {"token": 100 - workload.returning_percent - workload.new_percent, "new": workload.new_percent}
        if any(abs(100 * matches[match] - percent) > 1 for match, percent in expected.items()):
            raise RuntimeError(f"the matches are not those of the workload: {matches}")
        stage_us = {stage: 1e6 * added[f'tracio_stage_seconds_sum{{stage="{stage}"}}'] / answered for stage in STAGES}
        return result._replace(stage_us=stage_us, matches=matches)

    @property
    def answered(self) -> int:
        return self._answered_earlier + int(self._answered(self.server.metrics()))

    def stop_and_count(self) -> int:
        """The events in the embedded store. Raises unless there is one for each answer."""
        answered = self.answered
        self.server.stop()
        if query_embedded(self.server.data_dir, "SELECT count() FROM tracio.events") != (answered,):
            raise RuntimeError("the stored events do not match the answers")
        return answered

    @staticmethod
    def _answered(metrics: dict[str, float]) -> float:
        return sum(metrics[f'tracio_requests_total{{outcome="{match}"}}'] for match in MATCHES)


def ceiling_rig(stack: ExitStack, directory: Path, crowd: Crowd) -> Rig:
    server = stack.enter_context(Script(directory, "ceiling"))
    return Rig("ceiling", crowd, {"worker": server.process.pid}, server.port)
