import os
import signal
from contextlib import ExitStack

import pytest

from tests.harness.processes import eventually, freeze
from tests.harness.server import Tracio
from tests.harness.wire import Wire
from tracio.base.shared_memory import WorkerCells
from tracio.processes.worker.balance import ALIVE_NS, BUSY_PER_S, surplus

HEALTH = b"GET /healthz HTTP/1.1\r\n\r\n"


@pytest.mark.parametrize(
    ("own", "other", "other_age_ns", "answers_per_s", "expected"),
    [
        (100, 20, 0, BUSY_PER_S, 20),
        (100, 20, 0, BUSY_PER_S - 1, 0),
        (100, 20, ALIVE_NS, BUSY_PER_S, 0),
        (20, 100, 0, BUSY_PER_S, 0),
        (105, 95, 0, BUSY_PER_S, 0),
        (4, 0, 0, BUSY_PER_S, 0),
    ],
    ids=["uneven", "quiet", "dead peer", "short", "nearly even", "few"],
)
def test_only_a_busy_worker_with_more_than_its_share_lets_go(own, other, other_age_ns, answers_per_s, expected):
    mine = WorkerCells(connections=own, heartbeat_ns=10**12)
    theirs = WorkerCells(connections=other, heartbeat_ns=10**12 - other_age_ns)
    assert surplus(mine, [mine, theirs], answers_per_s) == expected


@pytest.mark.extended
@pytest.mark.parametrize("workers", [1, 2, 3])
def test_workers_keep_to_a_core_each_only_if_they_are_as_many_as_the_cores(start, tmp_path, workers):
    allowed = os.sched_getaffinity(0)
    cores = sorted(allowed)[:2]
    os.sched_setaffinity(0, cores)
    try:
        children = start(Tracio(tmp_path / "data", workers=workers)).children()
    finally:
        os.sched_setaffinity(0, allowed)
    expected = [{core} for core in cores] if workers == len(cores) else [set(cores)] * workers
    assert [os.sched_getaffinity(children[f"worker {index}"]) for index in range(workers)] == expected


def test_a_worker_that_took_every_connection_ends_some_after_an_answer(start, tmp_path):
    server = start(Tracio(tmp_path / "data"))
    absent = server.children()["worker 1"]
    with ExitStack() as stack:
        freeze(absent)
        wires = [stack.enter_context(Wire(server.port)) for _ in range(20)]
        statuses = {wire.send(HEALTH).read().status for wire in wires}
        os.kill(absent, signal.SIGCONT)

        def let_go():
            for wire in wires:
                wire.send(HEALTH * 30)
            received = [b""] * len(wires)
            for number, wire in enumerate(wires):
                while received[number].count(b'"ok"}') < 30 and (data := wire.socket.recv(65536)):
                    received[number] += data
            assert {data.count(b'"ok"}') for data in received} == {30}
            return sum(b"Connection: close" in data for data in received)

        assert 0 < eventually(let_go) <= 10
    assert statuses == {200}
