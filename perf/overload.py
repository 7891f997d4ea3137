"""Twice the peak rate, with the server and its stores on one core and the load generator on another."""

import argparse
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from perf.load import MAX_STOCK, MIX, TOKENS, WITH_TOKEN, Outcomes, Workload, percentile
from perf.report import print_table
from perf.rigs import Rig, TracioRig, ceiling_rig

CONNECTIONS = 8000  # so many that the generator never waits for a free one


class Round(NamedTuple):
    peak: float
    accepted_of_peak: float  # in percent, like the next three
    tokens_served: float
    first_contacts_served: float
    core_to_refuse_all: float  # what the ceiling, which only reads and answers, takes at this rate
    p99_ms: float
    refusal_p99_ms: float


def overload(rig: Rig, workload: Workload, rate: float, seconds: int) -> Outcomes:
    return rig.crowd.paced(workload, rate, seconds, CONNECTIONS, MAX_STOCK, pools=True, port=rig.port)


def measure(rig: TracioRig, ceiling: Rig, workload: Workload, seconds: int) -> Round:
    peak = rig.run(workload, seconds).wrk.rate
    outcomes = overload(rig, workload, 2 * peak, seconds)
    served_s = (np.arange(len(outcomes)) / (2 * peak) + outcomes["latency_ms"] / 1000).max() - rig.cpu_s()
    rig.settle()
    served_s += rig.cpu_s()  # as for the peak, the work that outlasts the load counts
    is_accepted, has_token = outcomes["status"] == 200, outcomes["kind"] == WITH_TOKEN
    if (outcomes["status"][~is_accepted] != 503).any():
        raise RuntimeError("some requests got neither an answer nor a 503")
    before_s = ceiling.cpu_s()
    overload(ceiling, workload, 2 * peak, seconds)
    return Round(
        peak,
        100 * is_accepted.sum() / served_s / peak,
        100 * is_accepted[has_token].mean(),
        100 * is_accepted[~has_token].sum() / max((~has_token).sum(), 1),
        100 * (ceiling.cpu_s() - before_s) / seconds,
        percentile(outcomes[is_accepted], 99),
        0.0 if is_accepted.all() else percentile(outcomes[~is_accepted], 99),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=5)
    arguments = parser.parse_args()
    server_core, generator_core = sorted(os.sched_getaffinity(0))[:2]
    columns = []
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.sched_setaffinity(0, {server_core})
        rig = TracioRig(stack, directory / "data", arguments.visitors)
        ceiling = ceiling_rig(stack, directory, rig.crowd)
        os.sched_setaffinity(0, {generator_core})
        for workload in (MIX, TOKENS):
            rounds = [measure(rig, ceiling, workload, arguments.seconds) for _ in range(arguments.rounds)]
            spreads = np.percentile(rounds, [50, 0, 100], axis=0).T
            columns.append(["{:,.0f} ({:,.0f} to {:,.0f})".format(*spread) for spread in spreads])
    measures = [
        "peak, requests/s",
        "accepted, % of the peak rate",
        "token visits served, %",
        "first contacts served, %",
        "the ceiling's use of the core at this rate, %",
        "p99 of the accepted, ms",
        "p99 of the 503s, ms",
    ]
    title = "Twice the peak, on one core (medians, and the range of the rounds)"
    print_table(title, ["", MIX.name, TOKENS.name], zip(measures, *columns, strict=True))


if __name__ == "__main__":
    main()
