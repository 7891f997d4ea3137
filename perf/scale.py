"""What size and time do: Redis memory per visitor, throughput at a million visitors, and a long run at peak."""

import argparse
import statistics
import tempfile
from contextlib import ExitStack
from pathlib import Path

from perf.load import HERE, MIX, TOKENS
from perf.report import print_table
from perf.rigs import TracioRig
from tests.harness.processes import resident_mb
from tests.harness.server import Tracio
from tests.harness.stores import query_embedded

BRIEF_S = 86_400


def drop_brief_keys(server: Tracio) -> int:
    """Returns the memory of the rest: the keys that last for days."""
    with server.private_redis() as client:
        drop_brief, cursor = client.register_script((HERE / "drop_brief.lua").read_text()), 0
        while cursor := int(drop_brief(args=[cursor, BRIEF_S])):
            pass
        return int(client.info("memory")["used_memory"])


def compare_sizes(small: TracioRig, large: TracioRig, sizes: tuple[int, int], count: int) -> None:
    rigs = small, large
    memory = [drop_brief_keys(rig.server) / size for rig, size in zip(rigs, sizes, strict=True)]
    rounds = [[rig.run(TOKENS, 5).wrk.rate for rig in rigs] for _ in range(count)]
    rates = list(map(statistics.median, zip(*rounds, strict=True)))
    rows = [
        [f"{size:,}", f"{used:,.0f}", f"{rate:,.0f}", f"{rate / rates[0]:.2f}"]
        for size, used, rate in zip(sizes, memory, rates, strict=True)
    ]
    print_table("By population", ["visitors", "Redis bytes each", "token requests/s", "ratio"], rows)


def soak(rig: TracioRig, minutes: int) -> None:
    rows = []
    for minute in range(1, minutes + 1):
        workload = MIX if minute % 5 == 1 else TOKENS
        result, metrics = rig.crowd.wrk(workload, 60, stock=0), rig.server.metrics()
        worker_mb = max(resident_mb(pid) for name, pid in rig.pids.items() if name.startswith("worker"))
        rows.append([minute, workload.name, f"{result.rate:,.0f}", worker_mb, metrics["tracio_spool_bytes"] / 1e6])
    header = ["minute", "workload", "requests/s", "largest worker MB", "spool MB"]
    print_table("A long run at peak, with wrk sealing as it goes", header, rows)
    rig.settle()
    events = rig.stop_and_count()
    (size,) = query_embedded(rig.server.data_dir, "SELECT sum(bytes_on_disk) FROM system.parts WHERE active")
    print(f"\n{events:,} events, one for each answer, take {size / events:.0f} bytes each on disk.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=1_000_000, help="compared with a tenth as many")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--minutes", type=int, default=10)
    arguments = parser.parse_args()
    sizes = arguments.visitors // 10, arguments.visitors
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        small = TracioRig(stack, directory / "small", sizes[0])
        with ExitStack() as inner:
            compare_sizes(small, TracioRig(inner, directory / "large", sizes[1]), sizes, arguments.rounds)
        if arguments.minutes:
            soak(small, arguments.minutes)


if __name__ == "__main__":
    main()
