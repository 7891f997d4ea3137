"""Work that no request waits for never fails in silence."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.harness.faults import dead
from tests.harness.processes import eventually
from tests.harness.server import Tracio, run_tracio
from tests.harness.traffic import enrol
from tracio.stores.redis import leases


@pytest.mark.extended
def test_the_sync_outlives_an_unforeseen_error_and_a_lapsed_lease_is_logged(start, new_redis, tmp_path):
    node = new_redis("--appendonly", "yes")
    server = start(Tracio(tmp_path / "data", "--redis", f"a={node.url}", workers=1))
    (browser,) = enrol(server.url, server.add_site(), 1)
    node.client.pipeline().delete(leases.KEY).hset(leases.KEY, "another host", "unreadable").execute()
    eventually(lambda: "Traceback" in server.log)
    node.client.hdel(leases.KEY, "another host")

    with dead(node):
        lapse = eventually(lambda: [line for line in server.log.splitlines() if "lease has lapsed" in line])
    assert [list(json.loads(line)["reasons"]) for line in lapse] == [["a"]]
    eventually(lambda: "has its lease again" in server.log and not browser.visit().degraded)


@pytest.mark.slow
@pytest.mark.parametrize(
    "work",
    [
        "threading.Thread(target=fail).start(); time.sleep(60)",
        "async def run(): fail()\nasync def main(): task = fatal.start_critical(run()); await asyncio.sleep(60)\n"
        "asyncio.run(main())",
    ],
    ids=["thread", "task"],
)
def test_a_child_whose_background_work_dies_ends_with_the_cause(work):
    script = f"""import asyncio, threading, time
from tracio.base import fatal
from tracio.processes.launch import Launch
Launch.receive("worker")
def fail(): raise LookupError("unforeseen")
{work}"""
    launch = b'{"settings": {}, "shared_descriptor": -1, "socket_descriptor": -1}'
    done = subprocess.run([sys.executable, "-c", script], input=launch, capture_output=True, timeout=50)
    assert done.returncode == os.EX_SOFTWARE
    assert "LookupError: unforeseen" in json.loads(done.stderr)["traceback"]


@pytest.mark.extended
@pytest.mark.slow
def test_stores_that_have_vanished_are_not_replaced_in_silence(tmp_path):
    with Tracio(tmp_path / "data", workers=1) as server:
        eventually((server.data_dir / "retention-time").exists)
    assert '"level"' not in server.log
    for store in ("clickhouse", "redis"):
        shutil.rmtree(server.data_dir / store)
    examined = run_tracio("doctor", "--data-dir", server.data_dir)
    assert (examined.returncode, "so they are missing" in examined.stdout) == (1, True)
    with server:
        eventually(lambda: "so they are missing" in server.log and "has lost its data" in server.log)
