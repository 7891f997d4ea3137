"""Times every client call, route, page and command, on a site of the usual size and on one ten times as large."""

import argparse
import re
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from perf.report import print_table
from perf.wide import background, calls, commands
from perf.wide.host import Host, Job

SCALE = 10
TOLERANCE, NOISE_MS = 2, 25
SETTLE_S = 20


def measure(directory: Path, scale: int, jobs: list[Job], has_background: bool) -> tuple[list[float], dict[str, float]]:
    """One server runs at a time."""
    with ExitStack() as stack:
        host, others = Host(stack, directory, scale), {}
        time.sleep(SETTLE_S)
        if has_background:
            others = background.at_rest(host) | {"webhooks a second": background.webhooks_per_s(host)}
        return [statistics.median(job.run(host) for _ in range(job.samples)) for job in jobs], others


def row(job: Job, usual_ms: float, large_ms: float) -> list[object]:
    growth = SCALE if job.grows else 1
    is_too_steep = large_ms > TOLERANCE * growth * usual_ms + NOISE_MS
    return [job.name, usual_ms, large_ms, large_ms / usual_ms, growth, "grows faster than its job" * is_too_steep]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="time only what has this in its name, or `background`")
    pattern = parser.parse_args().pattern
    jobs = [job for job in (*calls.JOBS, *commands.JOBS) if re.search(pattern, job.name)]
    with tempfile.TemporaryDirectory() as directory:
        (usual, usual_others), (large, large_others) = (
            measure(Path(directory) / str(scale), scale, jobs, bool(re.search(pattern, "background")))
            for scale in (1, SCALE)
        )
    header = ["", "usual, ms", f"{SCALE} times, ms", "ratio", "the job's ratio", ""]
    print_table("Medians", header, map(row, jobs, usual, large))
    rows = [[name, value, large_others[name]] for name, value in usual_others.items()]
    print_table("In the background", ["", "usual", f"{SCALE} times"], rows)


if __name__ == "__main__":
    main()
