"""What the admin port says when it, or its store, cannot do the work."""

from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from tests.harness.processes import eventually
from tests.harness.server import Tracio
from tests.harness.stores import ClickHouse
from tests.processes.admin.backend import Backend
from tracio import ApiError
from tracio.processes.admin.thread_pools import MIN_TIMED_JOBS

WAITING_SCANS = 64


@pytest.mark.extended
def test_searches_beyond_the_queue_are_refused_at_once_and_the_rest_are_served(start, tmp_path):
    clickhouse = start(ClickHouse(tmp_path / "clickhouse"))
    backend = Backend(start(Tracio(tmp_path / "data", "--clickhouse", clickhouse.url("queue"), workers=1)))
    assert backend.found() == []

    def search():
        try:
            return backend.found()
        except ApiError as error:
            return error.status, error.code

    with ThreadPoolExecutor(WAITING_SCANS + 1) as pool:
        clickhouse.freeze()
        try:
            answers = as_completed([pool.submit(search) for _ in range(WAITING_SCANS + 1)])
            assert next(answers).result() == (429, "too_many_requests")
        finally:
            clickhouse.thaw()
        rest = [answer.result() for answer in answers]
    # Once the pool has timed some, it refuses those that a slow machine would not reach soon.
    assert rest.count([]) >= MIN_TIMED_JOBS
    assert rest.count([]) + rest.count((429, "too_many_requests")) == WAITING_SCANS


def test_a_query_over_its_memory_is_a_504(start, tmp_path, clickhouse):
    url = clickhouse.url("starved") + "?max_memory_usage_for_user=1"
    backend = Backend(start(Tracio(tmp_path / "data", "--clickhouse", url, workers=1)))
    refusal = backend.refusal("/v4/events")
    assert (refusal.status, refusal.code) == (504, "failed")


def test_an_unforeseen_error_is_logged_and_not_shown(start, tmp_path, clickhouse):
    backend = Backend(server := start(Tracio(tmp_path / "data", "--clickhouse", clickhouse.url("odd"), workers=1)))
    backend.event(visit := backend.visit())
    clickhouse.query(
        "ALTER TABLE odd.events RENAME COLUMN confidence TO earlier",
        "ALTER TABLE odd.events ADD COLUMN confidence Array(String) DEFAULT ['no number']",
    )
    refusal = backend.refusal("/v4/events", visitor_id=visit.visitor_id)
    assert (refusal.status, refusal.code, refusal.message) == (
        500,
        "failed",
        "an internal error, which the server has logged",
    )
    eventually(lambda: "Traceback" in server.log)
