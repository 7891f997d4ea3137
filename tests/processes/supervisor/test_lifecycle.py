import json
import os
import signal
import socket
import stat
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from tests.harness import devices
from tests.harness.processes import eventually, free_port, is_listening
from tests.harness.server import TRACIO, Site, Tracio, run_tracio
from tests.harness.traffic import enrol
from tests.harness.wire import Wire, exchange, request
from tracio import Client
from tracio.processes.admin import priority
from tracio.processes.supervisor.children import children_of


def is_running(pid):
    try:
        return " Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def assert_one_line(done, complaint):
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert complaint in done.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, pytest.param(signal.SIGINT, marks=pytest.mark.extended)])
def test_stopping_answers_the_request_in_flight_and_keeps_its_profile_and_event(start, tmp_path, number):
    server = start(Tracio(tmp_path / "data"))
    site, children = server.add_site(), server.children()
    assert sorted(children) == ["admin", "decider 0", "decider 1", "redis-server", "worker 0", "worker 1"]
    server.await_tables(site)
    data = request(site, server.client(site).seal(devices.laptop()))
    with Wire(server.port) as wire, Wire(server.port) as idle:
        wire.send(data[:-100])
        server.process.send_signal(number)
        eventually(lambda: not is_listening(server.port))
        assert idle.is_closed()
        answer = wire.send(data[-100:]).read()
    assert answer.headers["Connection"] == "close"
    assert server.process.wait(30) == 0
    assert not any(map(is_running, children.values()))
    assert '"error"' not in server.log and "is unavailable" not in server.log

    server.start()
    assert server.event(site, answer.json["event_id"])["identification"]["visitor_id"] == answer.json["visitor_id"]
    again = server.client(site).identify(devices.laptop())
    assert (again.visitor_id, again.last_seen_at) == (answer.json["visitor_id"], answer.json["first_seen_at"])


def test_killed_children_are_restarted_and_a_killed_supervisor_leaves_none(start, tmp_path):
    server = start(Tracio(tmp_path / ("long" * 30) / "data", workers=1))
    (browser,) = enrol(server.url, server.add_site(), 1)
    for name in ("worker 0", "redis-server"):
        os.kill(server.children()[name], signal.SIGKILL)
        assert eventually(browser.visit).visitor_id == browser.visitor_id
    eventually(lambda: "redis-server" in server.children() and not browser.visit().degraded)
    children = server.children()
    server.kill()
    server.start()
    assert not any(map(is_running, children.values()))
    assert browser.visit_privately().visitor_id == browser.visitor_id


def test_background_work_yields_to_identification(start, tmp_path):
    as_shipped = {f"{priority.__name__}.NICENESS": priority.NICENESS}
    server = start(Tracio(tmp_path / "data", workers=1).with_constants(as_shipped))
    children, redis = server.children(), server.private_redis()
    assert len({os.getsid(pid) for pid in children.values()}) == 1  # niceness counts only within a session
    niceness, admin = partial(os.getpriority, os.PRIO_PROCESS), Path(f"/proc/{children['admin']}/task")
    assert niceness(children["admin"]) == niceness(children["worker 0"])  # the event loop, which a login waits for

    def niceness_of_merges():
        return {niceness(int(each.name)) for each in admin.iterdir() if "Merge" in (each / "comm").read_text()}

    assert min(eventually(niceness_of_merges)) > niceness(children["worker 0"])
    redis.config_set("rdb-key-save-delay", 10**6)
    redis.bgrewriteaof()
    (fork,) = children_of(children["redis-server"])
    assert eventually(lambda: os.sched_getscheduler(fork) == os.SCHED_IDLE)


def test_keys_and_data_are_for_their_owner_alone(server):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in server.data_dir.iterdir()}
    assert modes["secret"] == modes["control"] == 0o600
    assert not any(mode & 0o077 for mode in [*modes.values(), server.data_dir.stat().st_mode])


def test_the_printed_demo_page_is_served(server):
    path = server.log.split("demo page")[1].split()[0].removeprefix(server.url)
    assert b"<html" in exchange(server.port, f"GET {path} HTTP/1.1\r\n\r\n".encode()).body


def test_what_prevents_a_start_gets_one_line(server, tmp_path):
    def serve(*flags):
        return run_tracio("serve", "--data-dir", tmp_path, "--port", 0, "--admin-port", 0, *flags)

    assert_one_line(serve("--port", server.port), "Address already in use; choose another with --port")
    assert_one_line(serve("--admin-port", server.port), "--admin-port")
    assert_one_line(serve("--data-dir", server.data_dir), f"locked by a running tracio (process {server.process.pid})")
    assert_one_line(serve("--data-dir", "/dev/null/data"), "cannot use /dev/null/data")
    assert_one_line(serve("--redis", f"a=redis://127.0.0.1:{free_port()}"), "cannot use Redis node a")
    assert_one_line(serve("--workers", "none"), "workers")
    assert_one_line(serve("--weights", server.log_path), "does not hold weights")
    command = [*TRACIO, "serve", "--data-dir", tmp_path, "--port=0", "--admin-port=0"]
    without_redis = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True, timeout=60)
    assert_one_line(without_redis, "apt-get install redis-server")


def test_a_site_added_before_the_first_start_works_and_an_untrusted_proxy_is_named_once(start, tmp_path):
    server = Tracio(tmp_path / "data", workers=2)
    server.flags[:2] = []
    site = server.add_site("shop")
    start(server)
    results = [server.client(site).identify(devices.laptop(), headers=devices.behind(1)) for _ in range(30)]
    assert server.event(site, results[0].event_id)["ip_address"] == "127.0.0.1"
    assert server.log.count("--trusted-proxy") == 1


@pytest.mark.extended
@pytest.mark.slow
def test_under_systemds_protocols_a_restart_refuses_no_connection(tmp_path):
    """Plays systemd: holds the socket, passes it as descriptor 3, and listens for notices."""
    site = Site(**json.loads(run_tracio("site", "add", "a", "--json", "--data-dir", tmp_path).stdout))
    activate = "import os, sys; os.dup2(int(sys.argv[1]), 3); os.environ['LISTEN_PID'] = str(os.getpid()); "
    activate += "os.execv(sys.argv[2], sys.argv[2:])"
    with socket.create_server(("127.0.0.1", 0)) as held, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices:
        notices.bind(f"\0{tmp_path.name}{os.getpid()}")
        notices.settimeout(60)
        environment = {**os.environ, "LISTEN_FDS": "1", "NOTIFY_SOCKET": f"@{tmp_path.name}{os.getpid()}"}
        command = [sys.executable, "-c", activate, str(held.fileno()), *TRACIO, "serve", "--admin-port=0"]
        client, visitor_ids = Client(f"http://127.0.0.1:{held.getsockname()[1]}", site.public_key, timeout=60), set()
        for _ in range(2):
            with subprocess.Popen([*command, "--data-dir", tmp_path], env=environment, pass_fds=[held.fileno()]) as run:
                visitor_ids.add(client.identify(devices.laptop()).visitor_id)  # sent long before the server is up
                heard = [notices.recv(100), notices.recv(100)]
                run.terminate()
                heard += iter(lambda: notices.recv(100), b"STOPPING=1")
            assert (heard[0], set(heard[1:]), run.returncode) == (b"READY=1", {b"WATCHDOG=1"}, 0)
    assert len(visitor_ids) == 1
