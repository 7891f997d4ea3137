"""Erases 2,000 accounts in one dashboard action, from a ClickHouse filled with simulated events."""

import argparse
import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx

from perf.queries import fill
from tests.harness.processes import eventually
from tests.harness.server import Tracio
from tests.harness.stores import ClickHouse
from tracio.processes.admin.dashboard.forms import packed

ACCOUNTS = 2_000
MAX_PURGE_S = 1_800


def timed(what: str, work: Callable[[], Any]) -> None:
    started = time.monotonic()
    work()
    print(f"{what:44}{time.monotonic() - started:8.2f} s", flush=True)


def measure(server: Tracio, url: str, total: int) -> None:
    with server:
        site = server.add_site()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        sample = pool.submit(fill, server.data_dir, site.name, total, url, 4 * ACCOUNTS).result()
    names = list(dict.fromkeys(row["linked_id"] for row in sample if row["linked_id"].startswith("user-")))
    going, last = names[:ACCOUNTS], names[-1]
    kept = next(row["event_id"] for row in sample if not row["linked_id"])
    with server, httpx.Client(base_url=server.admin_url, timeout=120, follow_redirects=True) as analyst:
        analyst.post("/login", data={"key": site.secret_key, "next": "/lists"})
        (token, *_) = re.findall(r'name="token" value="(\w+)"', analyst.get("/lists").text)

        def erase(accounts: list[str], **form: str) -> None:
            fields = {"token": token, "action": "erase", "account": list(map(packed, accounts)), **form}
            analyst.post("/actions", data=fields).raise_for_status()

        def read(when: str) -> None:
            timed(f"reading another event, {when}", lambda: server.event(site, kept))
            timed(f"searching for an account, {when}", lambda: server.api(site, f"/v4/events?linked_id={last}&start=1"))

        def await_purge() -> None:
            eventually(lambda: not server.metrics()["tracio_erasures_pending"], MAX_PURGE_S)

        server.event(site, kept)
        read("before")
        timed(f"the preview of {len(going):,} accounts", lambda: erase(going))
        timed("the request", lambda: erase(going, confirmed="yes"))
        started = time.monotonic()
        read("meanwhile")
        assert not server.api(site, f"/v4/events?linked_id={going[0]}&start=1")["events"]
        await_purge()
        print(f"{'the purge':44}{time.monotonic() - started:8.2f} s", flush=True)
        assert not server.api(site, f"/v4/events?linked_id={going[-1]}&start=1")["events"]
        erase([last], confirmed="yes")
        timed("the purge of one account", await_purge)
        assert "cannot purge" not in server.log


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--server", action="store_true", help="in place of the embedded ClickHouse")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        url = stack.enter_context(ClickHouse(Path(folder) / "clickhouse")).url("tracio") if arguments.server else ""
        flags = ["--clickhouse", url] if url else []
        measure(Tracio(Path(folder) / "data", *flags, workers=1), url, arguments.events)


if __name__ == "__main__":
    main()
