"""Peak throughput of the ceiling, the rivals and tracio, in alternating rounds; then latency against load."""

import argparse
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from perf import latency
from perf.load import FIRST_CONTACTS, MIX, TOKENS, Workload
from perf.report import print_table
from perf.rigs import Round, TracioRig, ceiling_rig
from perf.rivals import GO, STARLETTE, go_rig, starlette_rig
from tests.harness.stores import ClickHouse
from tracio._core.base.meters import BUDGETS_MS

Results = dict[tuple[str, str], list[Round]]


def medians(rounds: Iterable[Round], pick: Callable[[Round], dict[str, float]]) -> dict[str, float]:
    picked = list(map(pick, rounds))
    return {name: statistics.median(each[name] for each in picked) for name in picked[0]}


def rate(rounds: list[Round]) -> float:
    return statistics.median(each.wrk.rate for each in rounds)


def report(results: Results) -> None:
    rows = []
    for (name, workload), rounds in results.items():
        rates = [each.wrk.rate for each in rounds]
        ceiling, go, starlette = (rate(results[other, workload]) for other in ("ceiling", GO, STARLETTE))
        spread = f"{min(rates):,.0f} to {max(rates):,.0f}"
        ratios = f"{rate(rounds) / ceiling:.2f}", f"{rate(rounds) / go:.2f}", f"{rate(rounds) / starlette:.1f}"
        percentiles = medians(
            rounds, lambda each: {"50": each.wrk.p50_ms, "95": each.wrk.p95_ms, "99": each.wrk.p99_ms}
        )
        rows.append([name, workload, f"{rate(rounds):,.0f}", spread, *ratios, *percentiles.values()])
    header = ["server", "workload", "requests/s", "spread", "of ceiling", "times Go", "times Starlette"]
    header += "p50 ms", "p95 ms", "p99 ms"
    print_table("At peak, under wrk (medians)", header, rows)

    processes = ["wrk", "worker", "redis-server", "admin", "clickhouse"]
    cpu = {key: medians(rounds, lambda each: each.cpu_us) for key, rounds in results.items()}
    commands = {key: statistics.median(each.redis_commands for each in rounds) for key, rounds in results.items()}
    rows = [[*key, *(used.get(process, "") for process in processes), commands[key] or ""] for key, used in cpu.items()]
    header = ["server", "workload", *processes, "Redis commands"]
    print_table("CPU per request, in µs (the admin holds the embedded ClickHouse)", header, rows)

    ours = {key: rounds for key, rounds in results.items() if rounds[0].stage_us}
    rows = [[*key, *medians(rounds, lambda each: each.stage_us).values()] for key, rounds in ours.items()]
    budgets = ["budget", "", *(1000 * budget for budget in BUDGETS_MS.values())]
    print_table(
        "Mean time per stage, in µs (resolve includes waiting)", ["server", "workload", *BUDGETS_MS], [*rows, budgets]
    )
    matches = {key: medians(rounds, lambda each: each.matches) for key, rounds in ours.items()}
    rows = [[*key, *(f"{share:.1%}" for share in shares.values())] for key, shares in matches.items()]
    print_table(
        "Kinds of match; none was replayed or degraded", ["server", "workload", *next(iter(matches.values()))], rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=int, default=5)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        clickhouse = stack.enter_context(ClickHouse(directory / "clickhouse", http=True))
        print(f"Enrolling {arguments.visitors:,} simulated visitors with each server", flush=True)
        embedded = TracioRig(stack, directory / "embedded", arguments.visitors)
        external = TracioRig(stack, directory / "external", arguments.visitors, clickhouse)
        go, starlette = (rig(stack, directory, arguments.visitors, clickhouse) for rig in (go_rig, starlette_rig))
        ceiling = ceiling_rig(stack, directory, embedded.crowd)
        print(f"A request is {len(embedded.crowd.sample()):,} bytes", flush=True)

        results: Results = defaultdict(list)

        def alternate(workload: Workload) -> None:
            for _ in range(arguments.rounds):
                for rig in (embedded, ceiling, external, go, starlette):
                    results[rig.name, workload.name].append(rig.run(workload, arguments.seconds))

        alternate(TOKENS)
        alternate(MIX)
        latency.report(embedded, arguments.rounds, arguments.seconds)
        alternate(FIRST_CONTACTS)  # last, since it doubles the population
        report(results)

        answered = external.answered
        stored = clickhouse.query("SELECT count(), uniqExact(visitor_id, timestamp, suffix) FROM external.events")[0]
        if stored != (answered, answered):
            raise SystemExit("the stored events do not match the answers")
        print(f"\nAn event is stored for each answer: {embedded.stop_and_count():,} embedded, {answered:,} server.")


if __name__ == "__main__":
    main()
