"""Twice the peak rate, with the server and its stores on one core and the load generator on another."""

import argparse
import os
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

from perf.load import MAX_STOCK, MIX, TOKENS, WITH_TOKEN, Workload, percentile
from perf.report import print_table
from perf.rigs import TracioRig

CONNECTIONS = 8000  # so many that the generator never waits for a free one


def measure(rig: TracioRig, workload: Workload, seconds: int) -> list[float]:
    peak = rig.run(workload, seconds).wrk.rate
    outcomes = rig.crowd.paced(workload, 2 * peak, seconds, CONNECTIONS, MAX_STOCK)
    ended_s = max(index / (2 * peak) + ms / 1000 for index, ms in enumerate(outcomes["latency_ms"].tolist()))
    busy_s = rig.cpu_s()
    rig.settle()
    served_s = ended_s + rig.cpu_s() - busy_s  # as for the peak, the work that outlasts the load counts
    is_accepted, has_token = outcomes["status"] == 200, outcomes["kind"] == WITH_TOKEN
    if (outcomes["status"][~is_accepted] != 503).any():
        raise RuntimeError("some requests got neither an answer nor a 503")
    return [
        peak,
        100 * is_accepted.sum() / served_s / peak,
        100 * is_accepted[has_token].mean(),
        100 * is_accepted[~has_token].sum() / max((~has_token).sum(), 1),
        percentile(outcomes[is_accepted], 99),
        percentile(outcomes[~is_accepted], 99) if not is_accepted.all() else 0.0,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=5)
    arguments = parser.parse_args()
    server_core, generator_core = sorted(os.sched_getaffinity(0))[:2]
    rows = []
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.sched_setaffinity(0, {server_core})
        rig = TracioRig(stack, directory / "data", arguments.visitors)
        os.sched_setaffinity(0, {generator_core})
        for workload in (TOKENS, MIX):
            rounds = [measure(rig, workload, arguments.seconds) for _ in range(arguments.rounds)]
            peak, rate, tokens, others, p99, refused_p99 = (
                sorted(map(float, each)) for each in zip(*rounds, strict=True)
            )
            rows.append(
                [
                    workload.name,
                    f"{statistics.median(peak):,.0f}",
                    f"{statistics.median(rate):.0f}% ({rate[0]:.0f} to {rate[-1]:.0f})",
                    f"{statistics.median(tokens):.0f}%",
                    f"{statistics.median(others):.0f}%" if workload is MIX else "",
                    f"{statistics.median(p99):.0f} ({p99[0]:.0f} to {p99[-1]:.0f})",
                    f"{statistics.median(refused_p99):.0f}",
                ]
            )
    header = [
        "workload",
        "peak/s",
        "accepted, of peak",
        "tokens served",
        "first contacts served",
        "p99 ms",
        "503's p99 ms",
    ]
    print_table("Twice the peak, on one core (medians, and the range of the rounds)", header, rows)


if __name__ == "__main__":
    main()
