"""Upgrades a server of release 0.2.0 that has many simulated visitors, and times the conversion of their keys."""

import argparse
import tempfile
import time
from pathlib import Path

from perf.load import OTHER_ID, Crowd, Workload
from perf.report import print_table
from perf.scale import drop_brief_keys
from tests.harness import devices
from tests.harness.processes import eventually
from tests.harness.releases import release_program
from tests.harness.server import TRACIO, Tracio
from tracio import ApiError

WITHOUT_TOKENS = Workload("returning", 100, 0)
PATIENCE_S = 1_800


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=1_000_000)
    visitors = parser.parse_args().visitors
    with (
        tempfile.TemporaryDirectory() as scratch,
        Tracio(Path(scratch) / "data", program=release_program("0.2.0")) as server,
    ):
        site = server.add_site()
        crowd = Crowd(Path(scratch) / "crowd", server.port, site.public_key, visitors, is_distinct=True)
        drop_brief_keys(server)  # as if they had come over months
        server.stop()
        server.program, began = TRACIO, time.monotonic()
        server.start()
        ready_s = time.monotonic() - began
        eventually(lambda: server.client(site).identify(devices.laptop()), PATIENCE_S, ApiError)
        done_s, returns = time.monotonic() - began, crowd.paced(WITHOUT_TOKENS, 1_000, 5)
    found = ((returns["status"] == 200) & (returns["flags"] & OTHER_ID == 0)).mean()
    header = ["visitors", "until it serves tokens, s", "until it is converted, s", "then found without a token"]
    print_table("An upgrade", header, [[f"{visitors:,}", ready_s, done_s, f"{found:.1%}"]])


if __name__ == "__main__":
    main()
