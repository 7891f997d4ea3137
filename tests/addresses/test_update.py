"""`tracio ipdata update`, `status` and `remove`, and the doctor. Every source is a server on loopback."""

import contextlib
import gzip
import os
import subprocess
import termios
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.harness.ipdata import city, write_mmdb
from tests.harness.processes import free_port
from tests.harness.server import TRACIO, run_tracio
from tracio.addresses import download, intake, status
from tracio.addresses.kinds import KINDS
from tracio.addresses.sources import credit_of
from tracio.addresses.store import Label
from tracio.base.clock import DAY_MS, now_ms

OLD, NEW = b"192.0.2.1\n", b"192.0.2.2\n"
THIS_MONTH = datetime.now(UTC).replace(day=1)
LAST_MONTH = THIS_MONTH - timedelta(days=1)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        answer = self.server.answers.get(self.path.partition("?")[0], b"HTTP/1.1 404 Not Found\r\n\r\n")
        with contextlib.suppress(OSError):
            answer(self) if callable(answer) else self.wfile.write(answer)


def whole(body):
    return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


def trickle(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nA: ")
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b"a")


@pytest.fixture(autouse=True)
def publisher(monkeypatch):
    """Switches every default source off, so that no test can reach a real publisher."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.asked, server.closing = {}, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"

        def offer(**paths):
            pairs = [f"{kind}={server.url}{path}" for kind, each in paths.items() for path in each.split()]
            monkeypatch.setenv("TRACIO_IPDATA_SOURCE", " ".join([f"{kind}=off" for kind in KINDS] + pairs))

        server.offer = offer
        offer()
        monkeypatch.setenv("no_proxy", "*")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.closing.set()
        server.shutdown()


def test_sources_are_fetched_and_joined_and_their_secrets_are_not_kept(host, publisher):
    moved = b"HTTP/1.1 302 Found\r\nLocation: /c\r\n\r\n"
    publisher.answers = {"/a": whole(gzip.compress(OLD)), "/b": moved, "/c": whole(NEW)}
    publisher.offer(vpn="/a?key=hush /b")
    assert host.run("update") == (0, "vpn: fetched 2 entries\n", "")
    assert host.lists("vpn", "192.0.2.1")
    assert host.lists("vpn", "192.0.2.2")
    assert host.status()["vpn"]["sources"] == [f"{publisher.url}/a", f"{publisher.url}/b"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (b"HTTP/1.1 503 Busy\r\n\r\n" + NEW, "the server answered 503"),
        (whole(NEW * 2)[: -len(NEW)], "broke off"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\na\r\n" + NEW + b"\r\n", "broke off"),
        (b"", "broke off"),
        (whole(b"<html>Sign in to this network</html>"), "a web page"),
        (whole(b""), "empty"),
        (whole(gzip.compress(NEW * 200_000)), "over the limit of 1 MB"),
        (b"HTTP/1.1 302 Found\r\nLocation: ftp://127.0.0.1/a\r\n\r\n", "not HTTPS"),
        (b"HTTP/1.1 302 Found\r\nLocation: /tor\r\n\r\n", "the server answered 302"),
        (lambda handler: handler.server.closing.wait(), "silent for"),
        (trickle, "more than the limit"),
    ],
    ids=range(11),
)
def test_a_failed_source_keeps_its_old_data_and_stops_no_other(host, publisher, monkeypatch, answer, cause):
    publisher.answers = {"/tor": whole(OLD), "/vpn": whole(OLD)}
    publisher.offer(tor="/tor", vpn="/vpn")
    host.run("update")
    publisher.answers = {"/tor": answer, "/vpn": whole(NEW)}
    monkeypatch.setitem(intake.MAX_BYTES, "ranges", 1 << 20)
    if callable(answer):
        monkeypatch.setattr(download, "DEADLINE_S" if answer is trickle else "SILENCE_S", 1.0)
    done = host.run("update")
    assert done.code == 1
    assert cause in done.err
    assert "could not update tor;" in done.err
    assert host.lists("tor", "192.0.2.1")
    assert host.lists("vpn", "192.0.2.2")


def test_a_server_that_is_down_is_named(host):
    url = f"http://127.0.0.1:{free_port()}/exits"
    done = host.run("update", "tor", "--ipdata-source", f"tor={url}")
    assert done.code == 1
    assert f"{url}: cannot reach it" in done.err


def test_a_file_added_by_hand_is_replaced_only_by_force(host, publisher):
    publisher.answers = {"/tor": whole(NEW)}
    publisher.offer(tor="/tor")
    host.add("tor", OLD)
    assert host.run("update") == (0, "tor: kept, since it was added by hand; --force replaces it\n", "")
    assert host.lists("tor", "192.0.2.1")
    host.run("update", "tor", "--force")
    assert host.lists("tor", "192.0.2.2")


def test_a_monthly_file_is_fetched_once_and_last_months_will_do(host, publisher, tmp_path):
    path = write_mmdb(tmp_path / "a", {"192.0.2.0/24": city("DE", "Berlin", 52, 13)}, "DBIP-City-Lite")
    publisher.answers = {f"/{LAST_MONTH:%Y-%m}": whole(path.read_bytes())}
    publisher.offer(location="/{month}")
    assert host.run("update").out.startswith("location: fetched 1 record\nIP Geolocation by DB-IP")
    assert host.run("update").out.startswith("location: up to date")
    assert publisher.asked == [f"/{month:%Y-%m}" for month in (THIS_MONTH, LAST_MONTH, THIS_MONTH)]
    assert [credit.url for credit in status.credits_of(host.directory)] == ["https://db-ip.com"]
    assert "https://db-ip.com" in host.run("status").out


def test_every_default_source_is_https_and_has_a_credit():
    for url in (url for kind in KINDS.values() for url in kind.sources):
        assert url.startswith("https://")
        assert credit_of(Label(sources=[url], is_fetched=True, stored_at=0, entries=1))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("https://example.com/a?b=c", "KIND=URL"),
        ("tors=off", "did you mean tor?"),
        ("tor=ftp://example.com/a", "not a https:// or http:// URL"),
        ("tor=https://me:hush@example.com/a", "no user or password"),
        ("signed-agents=http://example.com/a", "only over HTTPS"),
    ],
)
def test_a_bad_source_is_explained(host, source, cause):
    done = host.run("status", "--ipdata-source", source)
    assert done.code == 1
    assert cause in done.err
    assert "hush" not in done.err


def test_status_tells_missing_fresh_stale_and_damaged_data_apart(host, monkeypatch):
    for kind in ("tor", "vpn", "relay", "datacenter", "bingbot"):
        host.add(kind, OLD)
    host.path("relay").write_bytes(b"\xfe" + host.path("relay").read_bytes()[1:])
    host.path("bingbot").write_bytes(host.path("bingbot").read_bytes()[:-12] + b"\2\0\0\0tracioip")
    assert host.run("remove", "datacenter").code == 0
    assert "has no datacenter data" in host.run("remove", "datacenter").err
    monkeypatch.setattr(status, "now_ms", lambda: now_ms() + 8 * DAY_MS)
    found = host.status()
    states = [found[kind]["state"] for kind in ("tor", "vpn", "relay", "datacenter")]
    assert states == ["stale", "ok", "damaged", "missing"]
    assert "use a newer release" in found["bingbot"]["error"]
    assert "the tor data is 8 days old; run `tracio ipdata add tor FILE`" in host.run("status").err


@pytest.mark.slow
def test_the_doctor_says_how_to_get_data_and_fails_on_damage(host, monkeypatch):
    monkeypatch.delenv("TRACIO_IPDATA_SOURCE")  # the doctor fetches nothing
    host.add("tor", OLD)
    host.path("tor").write_bytes(b"")
    done = run_tracio("doctor", "--data-dir", host.directory)
    assert done.returncode == 1
    assert f"error    address data: {host.path('tor')} is damaged" in done.stdout
    assert "warning  address data: there is no data for location, asn, vpn," in done.stdout
    assert "to fix: run `tracio ipdata update`" in done.stdout


@pytest.mark.slow
def test_a_terminal_sees_progress_and_the_old_data_stays_whole_until_the_end(host, publisher):
    rest_is_due = threading.Event()

    def in_halves(handler):
        handler.wfile.write(whole(NEW * 2)[: -len(NEW)])
        rest_is_due.wait(60)
        handler.wfile.write(NEW)

    publisher.answers = {"/tor": in_halves}
    publisher.offer(tor="/tor")
    host.add("tor", OLD)
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [*TRACIO, "ipdata", "update", "--force", "--data-dir", host.directory]
    with subprocess.Popen(command, stderr=terminal) as update, os.fdopen(screen, "rb", buffering=0) as shown:
        os.close(terminal)
        assert b"tor:   0%" in shown.read(4096)
        assert host.lists("tor", "192.0.2.1")
        rest_is_due.set()
        assert update.wait(60) == 0
    assert host.lists("tor", "192.0.2.2")


@pytest.mark.slow
def test_a_backup_holds_the_data(host, tmp_path):
    run_tracio("site", "add", "a", "--data-dir", host.directory)
    host.add("vpn", OLD)
    run_tracio("backup", tmp_path / "backup", "--data-dir", host.directory)
    host.directory = tmp_path / "restored"
    run_tracio("restore", tmp_path / "backup", "--data-dir", host.directory)
    assert host.lists("vpn", "192.0.2.1")
