"""The pages when something is broken, or has been restarted."""

import signal

import httpx
import pytest

from tests.harness.faults import dead
from tests.harness.processes import eventually
from tests.harness.server import Tracio
from tests.harness.stores import ClickHouse
from tests.processes.admin.analyst import Analyst
from tests.processes.admin.backend import Backend
from tracio.processes.admin.dashboard.pages import MIN_SAMPLE


def test_with_redis_down_every_page_leads_with_that(start, new_redis, tmp_path):
    node = new_redis()
    backend = Backend(start(Tracio(tmp_path / "data", "--redis", f"a={node.url}", workers=1)))
    analyst = start(Analyst(backend.server, backend.site.secret_key))
    backend.visit()
    eventually(lambda: "Nothing is broken" in analyst.text("/health"))
    with dead(node):
        for path in ("/health", "/", "/events"):
            eventually(lambda: analyst.text(path).startswith("Redis is"))  # noqa: B023
            assert "can fail with 503" in analyst.text(path) and "tracio doctor" in analyst.text(path)
        assert "Redis failing" in analyst.text("/health")
    eventually(lambda: "Nothing is broken" in analyst.text("/health"))


def test_health_shows_an_outage_of_clickhouse_with_nothing_to_write(start, tmp_path):
    with ClickHouse(tmp_path / "clickhouse") as clickhouse:
        backend = Backend(start(Tracio(tmp_path / "data", "--clickhouse", clickhouse.url("health"), workers=1)))
        analyst = start(Analyst(backend.server, backend.site.secret_key))
        eventually(lambda: "ClickHouse ok" in analyst.text("/health"))
    assert "ClickHouse is down" in analyst.text("/health")


def test_a_download_that_clickhouse_breaks_off_does_not_pass_for_a_whole_file(start, tmp_path):
    clickhouse = start(ClickHouse(tmp_path / "clickhouse"))
    server = Tracio(tmp_path / "data", "--clickhouse", clickhouse.url("download"), workers=1)
    backend = Backend(start(server.with_constants({"tracio.privacy.export.EXPORT_PAGE": 1})))
    analyst = start(Analyst(server, backend.site.secret_key))
    for _ in range(400):
        backend.visit()
    with analyst.stream("GET", "/events?format=csv") as answer:
        assert answer.status_code == 200
        with dead(clickhouse, signal.SIGKILL), pytest.raises(httpx.RemoteProtocolError, match="incomplete"):
            answer.read()


def test_accuracy_waits_for_a_sample_and_outlasts_a_restart(start, tmp_path):
    backend = Backend(server := start(Tracio(tmp_path / "data", "--audit-every", 1, workers=1)))
    analyst = start(Analyst(server, backend.site.secret_key))

    def sampled():
        return int(analyst.text("/accuracy").partition(f" of the {MIN_SAMPLE} visits")[0].rpartition(" ")[2])

    eventually(lambda: backend.visit() and sampled() >= 3)
    assert "%" not in analyst.text("/accuracy").partition("Known biases")[0]
    before = sampled()
    server.restart()
    assert before <= sampled() < MIN_SAMPLE
