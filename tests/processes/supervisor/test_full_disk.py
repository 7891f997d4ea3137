"""A server on a small real disk."""

import os
import shutil
import signal

import pytest
from redis import ResponseError

from tests.harness import devices
from tests.harness.disks import Filler, files_with, small_disk
from tests.harness.processes import eventually, free_port
from tests.harness.server import Tracio, run_tracio
from tests.harness.traffic import enrol
from tests.processes.admin.backend import Backend

pytestmark = pytest.mark.mounts


@pytest.fixture
def disk(start, tmp_path):
    return start(small_disk(tmp_path / "disk", 24, inodes=4000))


def server_on(disk, *flags):
    server = Tracio(disk / "data", *flags, workers=1)
    server.log_path = disk.with_name("log")
    return server


def site_with_tables(server):
    """A disk that fills while they are being made restarts the admin process, as test_embedded.py shows."""
    server.await_tables(site := server.add_site())
    return site


def doctor(server):
    return run_tracio("doctor", "--data-dir", server.data_dir)


def assert_erasure_works(server, site, browser):
    server.api(site, f"/v4/visitors/{browser.visitor_id}", "DELETE")
    assert browser.visit().match == "new"


def assert_profiles_are_kept(browsers):
    assert [browser.visit_privately().visitor_id for browser in browsers] == [each.visitor_id for each in browsers]


def test_the_spool_gives_way_first(start, disk):
    server = start(server_on(disk, "--clickhouse", f"clickhouse://127.0.0.1:{free_port()}"))
    client = server.client(site := server.add_site())
    results = [client.identify(devices.laptop(), tags={"a": "x" * 15_000}) for _ in range(1700)]
    assert not any(result.degraded for result in results)
    eventually(lambda: server.metrics()["tracio_events_dropped_total"])
    assert shutil.disk_usage(disk).free > 2 << 20
    gone, *browsers = enrol(server.url, site, 20, first=1)
    assert_erasure_works(server, site, gone)
    assert "the disk is nearly full" in server.log
    server.restart()
    assert_profiles_are_kept(browsers)


@pytest.mark.parametrize("inodes", [False, True], ids=["bytes", "inodes"])
def test_another_program_fills_the_disk(start, disk, inodes):
    server = start(server_on(disk))
    site = site_with_tables(server)
    browsers = enrol(server.url, site, 10)
    with Filler(disk, inodes=inodes) as filler:
        browsers += enrol(server.url, site, 30, first=100)
        eventually(lambda: "the disk is full" in server.log)
        assert_erasure_works(server, site, browsers.pop())
        assert server.metrics()["tracio_disk_free_bytes"] < server.metrics()["tracio_disk_floor_bytes"]
        assert (done := doctor(server)).returncode == 1
        assert "error    disk" in done.stdout
        server.kill()
        filler.fill()
        server.add_site()
        filler.fill()
        server.start()
        assert_profiles_are_kept(browsers)
    eventually(lambda: "the disk has room again" in server.log)
    event_id = browsers[0].visit().event_id
    assert eventually(lambda: server.event(site, event_id), tolerate=Exception)["event_id"] == event_id
    assert doctor(server).returncode == 0


def test_an_account_is_erased_on_a_full_disk_with_its_events_that_still_wait(start, disk):
    backend = Backend(server := start(server_on(disk)))
    stored, kept = backend.pair(1, "ann"), backend.pair(2, "bob")
    backend.event(kept)
    admin = server.freeze_child("admin")
    waiting, other = backend.visit(3, linked_id="ann"), backend.visit(4, linked_id="cy")
    eventually(lambda: files_with(server.data_dir / "spool", other.visitor_id))
    with Filler(disk):
        os.kill(admin, signal.SIGCONT)
        eventually(lambda: "events wait in the spool" in server.log)
        backend.call("/v4/accounts", "DELETE", linked_id="ann")
        assert [backend.refusal(f"/v4/events/{each.event_id}").status for each in (stored, waiting)] == [404, 404]
        assert backend.call("/v4/visitors", "DELETE", linked_id="cy")["visitor_ids"] == [other.visitor_id]
    eventually(lambda: "purged erased accounts" in server.log, 60)
    assert backend.found() == [kept.event_id]


@pytest.mark.parametrize("ending", ["room", "restart"])
def test_as_the_last_resort_redis_runs_without_its_file(start, disk, ending):
    server = start(server_on(disk))
    site, redis = site_with_tables(server), server.private_redis()
    with Filler(disk) as filler:

        def has_given_up():
            filler.fill()
            redis.set("ballast", bytes(50_000))
            return server.metrics()["tracio_profiles_unsaved"]

        eventually(has_given_up, tolerate=ResponseError)
        browsers = enrol(server.url, site, 20)
        assert "without its append-only file" in server.log
        assert "only in memory" in doctor(server).stdout
        if ending == "restart":
            filler.fill()
            server.restart()
    if ending == "room":
        eventually(lambda: not server.metrics()["tracio_profiles_unsaved"])
        server.kill()
        server.start()
    assert_profiles_are_kept(browsers)


def test_an_append_only_file_that_would_fill_the_disk_is_rewritten(start, disk):
    server = start(server_on(disk))
    redis = server.private_redis()
    eventually(lambda: redis.set("ballast", bytes(100_000)) and redis.info()["aof_rewrites"], 60)
    eventually(lambda: redis.info()["aof_current_size"] < 5 << 20)
    assert "without its append-only file" not in server.log
