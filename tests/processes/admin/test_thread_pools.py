"""Who is served, and who refused, when threads are short."""

import asyncio
import threading
import time
import uuid

import pytest

from tests.harness.server import Tracio
from tests.processes.admin.backend import Backend
from tracio._core.base.errors import Refusal
from tracio.events.query.velocity import MAX_QUICK_ROWS
from tracio.processes.admin.thread_pools import BURST, MAX_BATCH_PER_VISITOR, MIN_TIMED_JOBS, Caller, ThreadPool, caller


def ask(pool, site_id, visitor_id, *steps):
    async def request():
        caller.set(Caller(site_id, visitor_id))
        try:
            return [await pool.run(step) for step in steps][-1]
        except Refusal as refusal:
            return refusal.status, refusal.headers["Retry-After"]

    return asyncio.ensure_future(request())


@pytest.fixture
def gate():
    yield (event := threading.Event())
    event.set()


def test_a_flood_holds_up_no_other_site_and_goes_after_its_own_sites_other_visitors(gate):
    async def scene():
        pool, order = ThreadPool("test", threads=2, max_per_site=4, patience_s=60, timeout_s=60), []
        flood = [ask(pool, 1, "busy", lambda: gate.wait() and order.append("busy")) for _ in range(5)]
        neighbour = ask(pool, 1, "quiet", lambda: order.append("quiet"))
        assert await ask(pool, 2, "", lambda: "served") == "served"
        assert await asyncio.gather(*flood[3:]) == [(429, 1)] * 2
        gate.set()
        await asyncio.gather(neighbour, *flood)
        assert order == ["busy", "busy", "quiet", "busy"]

    asyncio.run(scene())


def test_once_work_has_proved_slow_only_a_burst_may_wait_and_all_of_that_is_finished(gate):
    async def scene():
        pool = ThreadPool("test", threads=2, max_per_site=512, patience_s=600, timeout_s=60)
        await ask(pool, 1, "", *[lambda: time.sleep(0.02)] * MIN_TIMED_JOBS)
        requests = [ask(pool, 1, str(number), gate.wait, lambda: "served") for number in range(200)]
        assert await asyncio.gather(*requests[BURST + 1 :]) == [(429, 1)] * (199 - BURST)
        gate.set()
        assert await asyncio.gather(*requests[: BURST + 1]) == ["served"] * (BURST + 1)

    asyncio.run(scene())


def test_behind_a_stalled_store_waiting_work_gets_429_and_new_work_does_not_wait(gate):
    async def scene():
        pool = ThreadPool("test", threads=2, max_per_site=512, patience_s=0.05, timeout_s=0.1)
        assert await asyncio.gather(*(ask(pool, 1, "", gate.wait) for _ in range(2))) == [(503, 1), (429, 1)]
        late = ask(pool, 1, "", gate.wait)
        await asyncio.sleep(0)
        assert late.result() == (429, 1)

    asyncio.run(scene())


def test_a_very_busy_visitor_is_still_counted(start, tmp_path, clickhouse):
    name = f"t{uuid.uuid4().hex}"
    backend = Backend(start(Tracio(tmp_path / "data", "--clickhouse", clickhouse.url(name), workers=1)))
    backend.event(result := backend.visit())
    copies = "SELECT events.* REPLACE (timestamp - 1 - number AS timestamp) FROM events"
    clickhouse.query(f"USE {name}", f"INSERT INTO events {copies}, numbers({MAX_QUICK_ROWS}) AS copies")
    velocity = backend.event(result)["velocity"]
    assert velocity["events"]["1_hour"] == velocity["ip_events"]["1_hour"] == MAX_QUICK_ROWS + 1


def test_work_that_gathers_is_done_in_one_call_for_each_site_with_few_items_of_any_one_visitor(gate):
    batches = []

    def work(items):
        gate.wait()
        batches.append(items)
        return [item.upper() for item in items]

    async def request(pool, site_id, visitor_id):
        caller.set(Caller(site_id, visitor_id))
        return await pool.run_batched(work, visitor_id)

    async def scene():
        pool = ThreadPool("test", threads=2, max_per_site=512, patience_s=60, timeout_s=60)
        askers = [(1, "a"), (2, "x"), *[(1, "b")] * (MAX_BATCH_PER_VISITOR + 1), (1, "c"), (2, "y"), (2, "z")]
        answers = asyncio.gather(*(request(pool, *each) for each in askers))
        await asyncio.sleep(0)
        gate.set()
        assert await answers == [visitor_id.upper() for _, visitor_id in askers]

    asyncio.run(scene())
    assert sorted(map("".join, batches)) == ["a", "b", "bc" + "b" * (MAX_BATCH_PER_VISITOR - 1), "x", "yz"]
