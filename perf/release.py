"""This checkout's peak throughput beside a release's, in alternating rounds."""

import argparse
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

from perf.load import FIRST_CONTACTS, MIX, TOKENS
from perf.report import print_table
from perf.rigs import Round, TracioRig
from perf.throughput import medians, rate
from tests.harness.releases import optimized_program

WORKLOADS = {"token": TOKENS, "mix": MIX, "first": FIRST_CONTACTS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", default="0.2.0")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=["token", "mix"])
    parser.add_argument("--visitors", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--seconds", type=int, default=3)
    arguments = parser.parse_args()
    rows = []
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rigs = {
            arguments.release: TracioRig(
                stack, directory / "release", arguments.visitors, program=optimized_program(arguments.release)
            ),
            "this checkout": TracioRig(stack, directory / "checkout", arguments.visitors),
        }
        for workload in map(WORKLOADS.__getitem__, arguments.workloads):
            rounds: dict[str, list[Round]] = {name: [] for name in rigs}
            for number in range(arguments.rounds):
                for name in sorted(rigs, reverse=bool(number % 2)):  # each goes first in turn
                    rounds[name].append(rigs[name].run(workload, arguments.seconds))
            for name, own in rounds.items():
                ratios = [a.wrk.rate / b.wrk.rate for a, b in zip(own, rounds[arguments.release], strict=True)]
                cpu = medians(own, lambda each: each.cpu_us)
                compared = f"{statistics.median(ratios):.3f}", f"{min(ratios):.2f} to {max(ratios):.2f}"
                used = cpu.pop("worker"), cpu.pop("redis-server"), sum(cpu.values()) - cpu["wrk"]
                rows.append([workload.name, name, f"{rate(own):,.0f}", *compared, *used])
    header = ["workload", "tracio", "requests/s", "ratio", "spread", "worker µs", "Redis µs", "the rest µs"]
    print_table("At peak, beside a release (medians; a ratio is of neighbouring rounds)", header, rows)


if __name__ == "__main__":
    main()
