"""Retention under a clock that jumps."""

import uuid

import pytest

from tests.harness.processes import eventually
from tests.harness.server import Tracio
from tests.privacy.test_visitors import copy_event, stored
from tests.processes.admin.backend import Backend
from tracio.base.clock import DAY_MS, HOUR_MS
from tracio.events.retention import CONFIRMATION_FILE, STATE_FILE, RetentionClock

START_MS, YEAR_MS = 20_000 * DAY_MS, 365 * DAY_MS


class Host:
    """A simulated one, with a pass each hour."""

    def __init__(self, directory):
        self.directory, self.true_ms, self.error_ms = directory, START_MS, 0
        self.restart()

    def restart(self):
        self.pace = RetentionClock(self.directory, lambda clock_ms: clock_ms)
        return self.run(0)

    def run(self, hours):
        """How far retention is then ahead of the true time."""
        for step_ms in [0] + [HOUR_MS] * hours:
            self.true_ms += step_ms
            due_ms = self.pace.advance(self.true_ms + self.error_ms, self.true_ms)
        return due_ms - self.true_ms


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


@pytest.mark.parametrize("error_ms", [3 * DAY_MS, 10 * YEAR_MS])
def test_a_clock_that_is_ahead_for_days_and_across_restarts_takes_nothing_early(host, error_ms, caplog):
    for _ in range(2):
        host.error_ms = error_ms
        assert [(host.run(10), host.restart()) for _ in range(7)] == [(0, 0)] * 7
        host.error_ms = 0
        assert host.run(1) == 0
    assert caplog.records[0].command == f"touch {host.directory / CONFIRMATION_FILE}"


def test_a_server_that_was_off_for_months_catches_up_a_day_an_hour_after_three_days(host):
    host.true_ms += 100 * DAY_MS
    assert [host.restart(), host.run(72), host.restart()] == [-100 * DAY_MS] * 3
    assert [host.run(1), host.run(9), host.run(90), host.run(5)] == [-99 * DAY_MS, -90 * DAY_MS, 0, 0]


def test_a_confirmation_holds_for_one_jump(host):
    host.true_ms += YEAR_MS
    (host.directory / CONFIRMATION_FILE).touch()
    assert host.restart() == 0
    host.error_ms = YEAR_MS
    assert host.run(1) == 0


def test_a_clock_that_was_behind_for_a_while_leaves_no_doubt(host):
    host.error_ms = -50 * YEAR_MS
    assert host.run(10) == host.error_ms
    host.error_ms = 0
    assert host.restart() == 0


@pytest.mark.extended
@pytest.mark.parametrize(
    "state", [None, pytest.param(b"\0\xff", marks=pytest.mark.extended)], ids=["restored", "damaged"]
)
def test_with_no_count_it_starts_from_the_last_events_that_are_not_in_the_future(start, tmp_path, clickhouse, state):
    name = f"t{uuid.uuid4().hex}"
    backend = Backend(server := start(Tracio(tmp_path / "data", "--clickhouse", clickhouse.url(name), workers=1)))
    result, counted = backend.visit(), server.data_dir / STATE_FILE
    eventually(counted.exists)
    for age_ms in (-YEAR_MS, 3 * YEAR_MS, 3 * YEAR_MS + 80 * DAY_MS, 3 * YEAR_MS + 100 * DAY_MS):
        copy_event(clickhouse, name, backend, result, f"({age_ms})")
    server.stop()
    counted.write_bytes(state) if state else counted.unlink()
    server.start()
    eventually(lambda: stored(clickhouse, name, "1") == [4, 4, 0, 0])
    assert "retention holds back" in server.log
    (server.data_dir / CONFIRMATION_FILE).touch()
    eventually(lambda: stored(clickhouse, name, "1") == [2, 2, 0, 0])
