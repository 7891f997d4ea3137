"""Times the server API and the dashboard over HTTP, on the embedded ClickHouse filled with simulated events."""

import argparse
import http.client
import json
import multiprocessing
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tests.harness import devices
from tests.harness.server import Tracio
from tracio._core.events.event_id import EventIds
from tracio.base.clock import DAY_MS, now_ms
from tracio.base.sql import render_text
from tracio.control.settings import Settings
from tracio.control.vault import Vault
from tracio.stores.clickhouse.database import Database
from tracio.stores.clickhouse.opening import open_database

DAYS = 30
WEEK_MS = 7 * DAY_MS
EVENTS_PER_VISITOR = 10
INSERT_ROWS = 250_000
API_SAMPLES, PAGE_SAMPLES = 200, 8
API_BUDGET_MS, PAGE_BUDGET_MS = 50, 1000
MAX_MERGE_WAIT_S = 60
QUIET_S = 2
RING_DEVICES = 500  # and as many accounts
INPUTS = json.dumps({"action": "login", "visitor": {"accounts": 1, "related_accounts": 1}, "findings": []})


def fill(
    data_dir: Path, site_name: str, total: int, url: str = "", samples: int = 2 * API_SAMPLES
) -> list[dict[str, Any]]:
    """Inserts through the views, and returns some of the events. Needs a process of its own: chdb must not fork."""
    settings = Settings(data_dir=str(data_dir), clickhouse=url)
    site, database = Vault(settings).current().site(site_name), open_database(settings)
    database.prepare()
    browsers = [devices.anyone(number) for number in range(50)]
    values = {
        "site": site.id,
        "total": total,
        "days": DAYS,
        "ring_devices": RING_DEVICES,
        "visitors": max(total // EVENTS_PER_VISITOR, 1),
        "start_ms": now_ms() - DAYS * DAY_MS,
        "user_agents": [each["user_agent"] for each in browsers],
        "renderers": [each["gpu_renderer"] for each in browsers],
    }
    template = (files("perf") / "queries.sql").read_text()
    for first in range(0, total, INSERT_ROWS):
        database.run(render_text(template, first=first, count=min(INSERT_ROWS, total - first), **values))
    template = (files("perf") / "decided.sql").read_text()
    for start in range(now_ms() - (DAYS + 1) * DAY_MS, now_ms(), WEEK_MS):
        database.run(render_text(template, start=start, end=start + WEEK_MS - 1, inputs=INPUTS))
    merge_past_weeks(database)
    deadline = time.monotonic() + MAX_MERGE_WAIT_S
    while database.run("SELECT 1 FROM system.merges") and time.monotonic() < deadline:
        time.sleep(0.5)
    suffixes = ", ".join(map(str, random.Random(0).sample(range(total), min(samples, total))))
    rows = database.run(
        f"SELECT visitor_id, timestamp, suffix, ip_address, linked_id FROM events WHERE suffix IN ({suffixes}) "
        "ORDER BY intHash32(suffix)"
    )
    database.close()
    ids = EventIds(site.hash_key)
    return [{**row, "event_id": ids.format(row["visitor_id"], row["timestamp"], row["suffix"])} for row in rows]


def merge_past_weeks(database: Database) -> None:
    """Does now what the tables' settings would have done a day after each week ended, had the events come in time."""
    last_merged = (now_ms() - DAY_MS) // WEEK_MS - 1
    for part in database.run(
        "SELECT DISTINCT table, partition FROM system.parts WHERE active AND database = currentDatabase() "
        f"AND toUInt32OrZero(partition) BETWEEN 1 AND {last_merged}"
    ):
        database.run(f"OPTIMIZE TABLE {part['table']} PARTITION {part['partition']} FINAL")


class Caller:
    """A backend and a signed-in operator, on one kept connection."""

    def __init__(self, server: Tracio, secret_key: str) -> None:
        self._server = server
        self._connection = http.client.HTTPConnection("127.0.0.1", server.admin_port, timeout=60)
        self._connection.request("POST", "/login", f"key={secret_key}")
        with self._connection.getresponse() as response:
            cookie = response.headers["set-cookie"].partition(";")[0]
            response.read()
        self._headers = {"Authorization": f"Bearer {secret_key}", "Cookie": cookie}

    def text(self, path: str, expected: str = "") -> str:
        self._connection.request("GET", path, headers=self._headers)
        with self._connection.getresponse() as response:
            text = response.read().decode()
        if response.status != 200 or expected not in text:
            raise RuntimeError(f"{path} answered {response.status} without {expected!r}: {text[:300]}")
        return text

    def get(self, path: str, expected: str) -> float:
        started = time.perf_counter()
        self.text(path, expected)
        return (time.perf_counter() - started) * 1000

    def report(self, label: str, calls: Sequence[tuple[str, str]], budget_ms: int) -> None:
        before = self._rows_read()
        times = sorted(self.get(*call) for call in calls)
        rows, p95 = (self._rows_read() - before) / len(calls), times[int(0.95 * len(times))]
        verdict = "under" if p95 < budget_ms else "OVER"
        figures = f"{len(calls):>6}{rows:>12,.0f}{statistics.median(times):>9.1f}{p95:>9.1f}"
        print(f"{label:<38}{figures}  {verdict} {budget_ms} ms", flush=True)

    def await_quiet(self) -> None:
        """A server that has just started looks for expired events, and those rows would be counted with ours."""
        before = None
        while before != (before := self._rows_read()):
            time.sleep(QUIET_S)

    def _rows_read(self) -> float:
        return self._server.metrics()["tracio_query_rows_read_total"]


def measure(caller: Caller, events: list[dict[str, Any]]) -> None:
    def calls(path: str, expected: str, some: list[dict[str, Any]]) -> list[tuple[str, str]]:
        quoted = ({name: quote(str(value)) for name, value in event.items()} for event in some)
        return [(path.format_map(event), expected.format_map(event)) for event in quoted]

    caller.get(f"/v4/events/{events[-1]['event_id']}", "velocity")  # loads the user-agent parser
    caller.await_quiet()
    print(f"{'':<38}{'calls':>6}{'rows read':>12}{'p50 ms':>9}{'p95 ms':>9}")
    for label, path, some in (
        ("event look-up, with velocity", "/v4/events/{event_id}", events[::2]),
        ("visitor's history, with velocity", "/v4/events?visitor_id={visitor_id}&start=0", events[1::2]),
    ):
        caller.report(label, calls(path, "ip_events", some), API_BUDGET_MS)
    ring = "/v4/connections?linked_id=ring-0&depth=6"
    found = json.loads(caller.text(ring))
    caller.report(
        f"cluster of {len(found['visitors'] + found['accounts']):,}",
        [(ring, "ring-499")] * PAGE_SAMPLES,
        PAGE_BUDGET_MS,
    )
    linked = [event for event in events if event["linked_id"]][:PAGE_SAMPLES]
    for label, path, expected in (
        *((f"overview, {period}", f"/?period={period}", "<rect") for period in ("24h", "7d", "30d", "90d")),
        ("latest events", "/events", "Older events"),
        ("search by account", "/events?q={linked_id}", "Events by account"),
        ("search by address", "/events?q={ip_address}", "{visitor_id}"),
        ("search by part of a name", "/events?q=AMILY-123", "Accounts with"),
        ("filter by finding and country", "/events?finding=webdriver&country=PL", "Older events"),
        ("filter that finds nothing", "/events?finding=tor_exit", "No events"),
        ("filter by decision", "/events?decision=block", "Older events"),
        ("visitor", "/visitors/{visitor_id}", "timeline"),
        ("account", "/account?linked_id={linked_id}", "{visitor_id}"),
        ("event", "/events/{event_id}", "Velocity"),
        ("connections of the ring", "/connections?linked_id=ring-0", "ring-499"),
        ("the same, with claims", "/connections?linked_id=ring-0&claimed=true", "ring-499"),
        ("rings", "/rings", "ring-"),
        ("rings, with claims", "/rings?claimed=true", "ring-"),
        ("reviews", "/reviews", "Older decisions"),
        *((f"rules, {period}", f"/rules?period={period}", "In force") for period in ("24h", "30d")),
        ("lists", "/lists", "Lists"),
        ("audit log", "/audit-log", "Audit log"),
        *((f"sharing, {period}", f"/sharing?period={period}", "many accounts") for period in ("24h", "7d")),
        ("health", "/health", "Redis ring"),
        ("install", "/install", "agent.js"),
    ):
        caller.report(f"page: {label}", calls(path, expected, linked), PAGE_BUDGET_MS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000, metavar="N", help="default: %(default)s")
    total = parser.parse_args().events
    with tempfile.TemporaryDirectory() as directory:
        server = Tracio(Path(directory) / "data", workers=1)
        site = server.add_site("shop")
        print(f"Storing {total:,} simulated events over {DAYS} days", file=sys.stderr, flush=True)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            events = pool.submit(fill, server.data_dir, site.name, total).result()
        with server:
            print(f"Queries over {total:,} simulated events, one at a time")
            measure(Caller(server, site.secret_key), events)


if __name__ == "__main__":
    main()
