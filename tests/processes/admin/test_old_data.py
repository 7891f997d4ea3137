"""The pages over a month of simulated events, whose earlier weeks ClickHouse has merged."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest

from perf.queries import fill
from tests.harness.server import Tracio
from tests.processes.admin.analyst import Analyst
from tracio.base.clock import DAY_MS, now_ms

EVENTS = 6_000


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    server = Tracio(tmp_path_factory.mktemp("month") / "data", workers=1)
    site = server.add_site()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        events = pool.submit(fill, server.data_dir, site.name, EVENTS, samples=EVENTS).result()
    with server, Analyst(server, site.secret_key) as analyst:
        yield analyst, [each for each in events if each["timestamp"] < now_ms() - 21 * DAY_MS]


def test_a_period_counts_only_its_own_events(month):
    def visits(period):
        return int(month[0].text("/", period=period).partition(" Visits ")[2].split()[0].replace(",", ""))

    assert 0 < visits("24h") < visits("7d") < EVENTS / 3 and visits("90d") == EVENTS


def test_an_event_of_weeks_ago_is_found_by_its_id_its_account_and_its_address(month):
    analyst, old = month
    event = next(each for each in old if each["linked_id"])
    assert event["visitor_id"] in analyst.text(f"/events/{event['event_id']}")
    assert event["visitor_id"] in analyst.text("/account", linked_id=event["linked_id"])
    for text in (event["linked_id"], event["ip_address"]):
        assert event["event_id"] in [row["event_id"] for row in analyst.rows("/events", q=text, attempted="true")]


def test_a_review_of_weeks_ago_still_waits_and_can_be_settled(month):
    analyst, _ = month
    *others, oldest = analyst.rows("/reviews")
    assert oldest["decided_at"] < now_ms() - 7 * DAY_MS and f"Waiting: {len(others) + 1}" in analyst.text("/reviews")
    analyst.submit("/reviews", event_id=oldest["event_id"], verdict="fraud").raise_for_status()
    assert analyst.rows("/reviews") == others
