"""Times look-ups while one site floods the admin port with those of a simulated visitor who has very many events."""

import argparse
import http.client
import statistics
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from importlib.resources import files
from pathlib import Path

from tests.harness import devices
from tests.harness.releases import optimized_program
from tests.harness.server import TRACIO, Site, Tracio
from tests.harness.stores import ClickHouse
from tracio.base.sql import render_text

CLIENTS = 100
SECONDS = 10
PAUSE_S = 0.1

Answers = list[tuple[int, float]]  # the status and the milliseconds


def keep_asking(server: Tracio, site: Site, path: str, until: float) -> Answers:
    answers: Answers = []
    while not answers or time.monotonic() < until:
        with closing(http.client.HTTPConnection("127.0.0.1", server.admin_port, timeout=60)) as connection:
            started = time.monotonic()
            connection.request("GET", path, headers={"Authorization": f"Bearer {site.secret_key}"})
            (response := connection.getresponse()).read()
            answers.append((response.status, (time.monotonic() - started) * 1000))
        time.sleep(float(response.getheader("Retry-After", PAUSE_S)))
    return answers


def report(label: str, answers: Answers) -> None:
    by_status = defaultdict(list)
    for status, ms in answers:
        by_status[status].append(ms)
    for status, times in sorted(by_status.items()):
        print(f"  {label:<28}{status:>7}{len(times):>7}{statistics.median(times):>9.0f}{max(times):>9.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=400_000, metavar="N", help="default: %(default)s")
    parser.add_argument("--release", metavar="VERSION", help="measure an earlier release")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        clickhouse = stack.enter_context(ClickHouse(directory / "clickhouse"))
        program = optimized_program(arguments.release) if arguments.release else TRACIO
        server = Tracio(directory / "data", "--clickhouse", clickhouse.url("default"), workers=1, program=program)
        flooded, other = stack.enter_context(server).add_site(), server.add_site()

        def visit(site: Site, number: int) -> tuple[str, str]:
            result = server.client(site).identify(devices.laptop(number), str(number), headers=devices.behind(number))
            server.event(site, result.event_id)
            return str(result.visitor_id), f"/v4/events/{result.event_id}"

        (visitor_id, busy), (_, quiet), (_, elsewhere) = visit(flooded, 1), visit(flooded, 2), visit(other, 3)
        copies = (files("perf") / "crowded.sql").read_text()
        clickhouse.query(render_text(copies, total=arguments.events, visitor_id=visitor_id))
        print(f"{'':<30}{'status':>7}{'calls':>7}{'p50 ms':>9}{'max ms':>9}")
        for title, path, clients, seconds in (
            ("One client looks up the busy visitor", busy, 1, SECONDS / 4),
            (f"{CLIENTS} clients do", busy, CLIENTS, SECONDS),
            (f"{CLIENTS} clients search for it", f"/v4/events?visitor_id={visitor_id}", CLIENTS, SECONDS),
            (f"{CLIENTS // 2} look-ups of a quiet visitor at once", quiet, CLIENTS // 2, 0),
        ):
            print(title)
            until = time.monotonic() + seconds
            with ThreadPoolExecutor(clients + 2) as pool:
                flood = [pool.submit(keep_asking, server, flooded, path, until) for _ in range(clients)]
                neighbour = pool.submit(keep_asking, server, flooded, quiet, until)
                stranger = pool.submit(keep_asking, server, other, elsewhere, until)
            report("those", [answer for each in flood for answer in each.result()])
            report("another visitor's look-ups", neighbour.result())
            report("another site's look-ups", stranger.result())


if __name__ == "__main__":
    main()
