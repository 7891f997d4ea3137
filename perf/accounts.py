"""Importing simulated accounts: its time and memory, decisions meanwhile, and restoring them after a loss of Redis."""

import argparse
import itertools
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from perf.report import print_table
from tests.harness.processes import eventually
from tests.harness.server import Site, Tracio

PAUSE_S = 0.02
IDLE_S = 3
_HAS_ENDED = os.WEXITED | os.WNOHANG | os.WNOWAIT


def decide(server: Tracio, site: Site, number: int) -> Any:
    question = {"linked_id": f"user-{number}", "email": f"n.ame{number}@gmail.com", "confirm": False}
    return server.api(site, "/v4/decisions", "POST", question)


def decisions_until(server: Tracio, site: Site, is_done: Callable[[], object]) -> str:
    times, degraded = [], 0
    for number in itertools.takewhile(lambda _: not is_done(), itertools.count()):
        began = time.perf_counter()
        degraded += decide(server, site, number).get("degraded", False)
        times.append((time.perf_counter() - began) * 1000)
        time.sleep(PAUSE_S)
    p99 = statistics.quantiles(times, n=100, method="inclusive")[-1]
    return f"median {statistics.median(times):.1f} ms, p99 {p99:.1f} ms, {degraded} of {len(times)} degraded"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accounts", type=int, default=2_000_000)
    parser.add_argument("--no-restore", action="store_true")
    arguments = parser.parse_args()
    count = arguments.accounts
    with tempfile.TemporaryDirectory() as folder, Tracio(Path(folder, "data"), workers=1) as server:
        with (path := Path(folder, "accounts.csv")).open("w") as file:
            file.write("linked_id,email\n")
            file.writelines(f"user-{number},Name{number}+shop@gmail.com\n" for number in range(count))
        site, redis = server.add_site(), server.private_redis()
        server.await_tables(site)
        before, idle_until = redis.info("memory")["used_memory"], time.monotonic() + IDLE_S
        rows = [("Decisions before", decisions_until(server, site, lambda: time.monotonic() > idle_until))]

        began = time.monotonic()
        job = subprocess.Popen([*server.program, "accounts", "import", site.name, path, "--data-dir", server.data_dir])
        meanwhile = decisions_until(server, site, lambda: os.waitid(os.P_PID, job.pid, _HAS_ENDED))
        _, status, usage = os.wait4(job.pid, 0)
        assert status == 0 and decide(server, site, count - 1)["account"]["known"]
        rows += [
            (f"Importing {count:,}", f"{time.monotonic() - began:.0f} s, in {usage.ru_maxrss >> 10} MB"),
            ("Decisions meanwhile", meanwhile),
            ("Redis for each", f"{(redis.info('memory')['used_memory'] - before) / count:.0f} bytes"),
        ]
        print_table("Importing accounts", ("What", "Result"), rows)
        if not arguments.no_restore:
            redis.flushall(asynchronous=True)
            began = time.monotonic()
            eventually(lambda: not decide(server, site, 0).get("degraded"), 3_600)
            assert redis.dbsize() >= count
            print(f"Restoring them after a loss of Redis: {time.monotonic() - began:.0f} s")


if __name__ == "__main__":
    main()
