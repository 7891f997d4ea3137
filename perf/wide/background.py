"""What a host does unasked: its use of CPU and memory at rest, and its rate of webhooks."""

import json
import time
from contextlib import ExitStack

from perf.load import MIX, TOKENS
from perf.rigs import Script
from perf.wide.host import Host
from tests.harness.processes import cpu_seconds, eventually, proportional_mb

WATCHED_S, FEW_VISITS_PER_S = 20, 20
WEBHOOKS, WEBHOOK_VISITS_PER_S = 2_000, 10_000  # at the usual size
PATIENCE_S = 300


def at_rest(host: Host) -> dict[str, float]:
    pids = [host.server.process.pid, *host.server.children().values()]

    def percent_of_a_core(visits_per_s: int) -> float:
        before = sum(map(cpu_seconds, pids))
        if visits_per_s:
            host.crowd.paced(MIX, visits_per_s, WATCHED_S, connections=4)
        else:
            time.sleep(WATCHED_S)
        return 100 * (sum(map(cpu_seconds, pids)) - before) / WATCHED_S

    return {
        "idle, % of a core": percent_of_a_core(0),
        "idle, MB": sum(map(proportional_mb, pids)),
        f"at {FEW_VISITS_PER_S} visits a second, % of a core": percent_of_a_core(FEW_VISITS_PER_S),
    }


def webhooks_per_s(host: Host) -> float:
    """To an empty handler, from a burst's first visit to its last delivery."""

    def delivered() -> float:
        samples = host.server.metrics().items()
        return sum(value for name, value in samples if name.startswith("tracio_webhook") and "delivered" in name)

    with ExitStack() as stack:
        receiver = stack.enter_context(Script(host.directory, "ceiling"))
        webhook = host.server.cli("webhook", "add", "shop", f"http://127.0.0.1:{receiver.port}/", "--json")
        stack.callback(host.server.cli, "webhook", "remove", "shop", json.loads(webhook)["id"])
        eventually(lambda: host.visit() and delivered())
        count, before, started = host.scale * WEBHOOKS, delivered(), time.perf_counter()
        host.crowd.paced(TOKENS, WEBHOOK_VISITS_PER_S, count / WEBHOOK_VISITS_PER_S)
        eventually(lambda: time.sleep(0.1) or delivered() >= before + count, PATIENCE_S)  # type: ignore[func-returns-value]
        return count / (time.perf_counter() - started)
