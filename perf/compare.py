"""Servers side by side at their peak, in alternating rounds. Every ratio is to the first that is named."""

import argparse
import statistics
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

from perf import latency
from perf.load import FIRST_CONTACTS, MIX, TOKENS
from perf.report import print_table
from perf.rigs import Rig, Round, TracioRig, ceiling_rig
from perf.rivals import go_rig
from tests.harness.releases import optimized_program, program_in
from tests.harness.stores import ClickHouse

SERVERS = """tree: this checkout; sealed: with a seal key; external: with a ClickHouse server; ceiling: an empty
handler; go: the rival; a release or a commit that make has built; or the path of a built checkout"""
WORKLOADS = {"token": TOKENS, "mix": MIX, "first": FIRST_CONTACTS, "decided": MIX}
SHARE_OF_PEAK = 0.7


def start(stack: ExitStack, names: Sequence[str], visitors: int) -> dict[str, Rig]:
    directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    clickhouse = cache(lambda: stack.enter_context(ClickHouse(directory / "clickhouse", http=True)))
    rigs: dict[str, Rig] = {}
    for number, name in enumerate(sorted(names, key="ceiling".__eq__)):  # it borrows another's crowd
        tracio = partial(TracioRig, stack, directory / f"server{number}", visitors)
        match name:
            case "tree" | "sealed":
                rigs[name] = tracio(is_sealed=name == "sealed")
            case "external":
                rigs[name] = tracio(clickhouse())
            case "go":
                rigs[name] = go_rig(stack, directory, visitors, clickhouse())
            case "ceiling":
                rigs[name] = ceiling_rig(stack, directory, next(iter(rigs.values())).crowd)
            case _:
                program = program_in(Path(name).resolve()) if "/" in name else optimized_program(name)
                rigs[name] = tracio(program=program, is_bare=name == "0.1.0")
    return {name: rigs[name] for name in names}


def one_round(rig: Rig, workload: str, seconds: int, is_paced: bool) -> Round:
    if not isinstance(rig, TracioRig):
        return rig.run(WORKLOADS[workload], seconds)
    if workload == "decided":
        return rig.run_decided(seconds)
    result = rig.run(WORKLOADS[workload], seconds)
    if is_paced and workload == "mix":
        return result._replace(paced_p99_ms=latency.measure(rig, SHARE_OF_PEAK, result.wrk.rate, seconds)[-1])
    return result


def rest_us(each: Round) -> float:
    return sum(used for name, used in each.cpu_us.items() if name not in ("wrk", "worker", "redis-server"))


FIGURES: dict[str, Callable[[Round], float]] = {
    "worker µs": lambda each: each.cpu_us["worker"],
    "Redis µs": lambda each: each.cpu_us.get("redis-server", 0),
    "the rest µs": rest_us,
    "Redis commands": lambda each: each.redis_commands,
    f"p99 ms at {SHARE_OF_PEAK:.0%}": lambda each: each.paced_p99_ms,
}


def cells(own: list[Round], first: list[Round]) -> list[str]:
    def ratios(pick: Callable[[Round], float]) -> list[float]:
        return [pick(a) / pick(b) for a, b in zip(own, first, strict=True) if pick(b)]

    def cell(pick: Callable[[Round], float], digits: int = 1) -> str:
        ratio = f" ({statistics.median(ratios(pick)):.3f})" if own is not first and ratios(pick) else ""
        return f"{median:,.{digits}f}{ratio}" if (median := statistics.median(map(pick, own))) else ""

    rates = ratios(lambda each: each.wrk.rate)
    spread = "" if own is first else f"{min(rates):.2f} to {max(rates):.2f}"
    return [cell(lambda each: each.wrk.rate, 0), spread, *map(cell, FIGURES.values())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("servers", nargs="+", metavar="SERVER", help=SERVERS)
    parser.add_argument(
        "--workloads",
        nargs="+",
        choices=WORKLOADS,
        default=["token", "mix", "first"],
        help="decided: a visit of the mix and then its decision, or the visit alone where nothing decides",
    )
    parser.add_argument("--paced", action="store_true", help="follow each round of the mix with one below its peak")
    parser.add_argument("--visitors", type=int, default=30_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=2)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        rigs = start(stack, arguments.servers, arguments.visitors)
        for workload in arguments.workloads:
            rounds: dict[str, list[Round]] = {name: [] for name in rigs}
            for number in range(arguments.rounds):
                for name in sorted(rigs, reverse=bool(number % 2)):  # each goes first in turn
                    rounds[name].append(one_round(rigs[name], workload, arguments.seconds, arguments.paced))
            print_table(
                f"{workload}: medians, with the ratio to {arguments.servers[0]} in the same round",
                ["server", "requests/s", "spread", *FIGURES],
                ([name, *cells(own, rounds[arguments.servers[0]])] for name, own in rounds.items()),
            )


if __name__ == "__main__":
    main()
