"""The distribution tracio-client: what it holds, and how its connections behave."""

import asyncio
import gc
import json
import multiprocessing
import shutil
import socketserver
import ssl
import subprocess
import sys
import threading
import zipfile
from contextlib import suppress
from pathlib import Path

import h11
import pytest
import uvloop

import tracio
import tracio_client
from tests.harness import devices
from tests.harness.processes import eventually
from tests.harness.proxies import make_certificate
from tracio_client import ApiError, AsyncBackend, Backend


class Echo(socketserver.ThreadingTCPServer):
    """Answers a GET with its path and the caller's port. By its ID, it then hangs up, or answers late or at length."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, certificate=()):
        super().__init__(("127.0.0.1", 0), _Echoing)
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(*certificate)
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_address[1]}"
        self.is_waiting, self.may_answer = threading.Event(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.may_answer.set()
        self.shutdown()
        self.server_close()


class _Echoing(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            while line := self.rfile.readline():
                path = line.split()[1].decode()
                while self.rfile.readline().strip():
                    pass
                if path.endswith("late"):
                    self.server.is_waiting.set()
                    self.server.may_answer.wait()
                body = json.dumps({"path": path, "port": self.client_address[1]}).encode()
                body += b" " * (1 << 20) * path.endswith("long")
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
                if path.endswith("last"):
                    return


@pytest.fixture
def echo(start):
    return start(Echo())


@pytest.fixture(params=[None, asyncio.new_event_loop, uvloop.new_event_loop], ids=["blocking", "asyncio", "uvloop"])
def reader(request, start):
    """Makes a client for a URL, and returns its `event` as a plain function."""

    def read_from(url):
        if request.param is None:
            return start(Backend(url, "sk_1", on_outage="block")).event
        runner, backend = (
            start(asyncio.Runner(loop_factory=request.param)),
            AsyncBackend(url, "sk_1", on_outage="block"),
        )
        request.addfinalizer(lambda: runner.run(backend.close()))
        return lambda event_id: runner.run(backend.event(event_id))

    return read_from


def test_the_server_offers_the_same_objects():
    for name in ("ApiError", "AsyncBackend", "Backend", "Decision"):
        assert getattr(tracio, name) is getattr(tracio_client, name)


def test_the_wheel_decides_with_nothing_but_its_http_library(server, site, tmp_path):
    source = shutil.copytree(Path(__file__).parents[2] / "client", tmp_path / "source")
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, source], check=True)
    with zipfile.ZipFile(tmp_path / f"tracio_client-{tracio.__version__}-py3-none-any.whl") as wheel:
        wheel.extractall(installed := tmp_path / "installed")
    wanted = {path.relative_to(source) for path in source.glob("tracio_client/**/*.*") if path.suffix != ".pyc"}
    assert {path.relative_to(installed) for path in installed.glob("tracio_client/**/*.*")} == wanted
    (installed / "h11").symlink_to(Path(h11.__file__).parent)
    script = "import sys, tracio_client as c; print(c.Backend(*sys.argv[1:3], on_outage='block').decide(sys.argv[3]))"
    arguments = server.admin_url, site.secret_key, server.client(site).identify(devices.laptop()).event_id
    printed = subprocess.check_output([sys.executable, "-S", "-E", "-c", script, *arguments], cwd=installed, text=True)
    assert printed.startswith("Decision(decision='allow'")


@pytest.mark.parametrize("is_secure", [False, True])
def test_a_connection_is_kept_until_the_server_closes_it(reader, start, tmp_path, monkeypatch, is_secure):
    certificate = make_certificate(tmp_path) if is_secure else ()
    if is_secure:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    read = reader(f"{start(Echo(certificate)).url}/pre fix/")
    first, last, after = map(read, ("a/b", "last", "after"))
    assert first["port"] == last["port"] != after["port"]
    assert first["path"] == "/pre%20fix/v4/events/a%2Fb"


def test_an_endless_answer_is_refused(reader, echo):
    read = reader(echo.url)
    with pytest.raises(ApiError, match="over 1048576 bytes"):
        read("long")
    assert read("next")["path"].endswith("next")


def test_a_fork_has_connections_of_its_own(echo):
    with Backend(echo.url, "sk_1", on_outage="block") as backend:
        port = backend.event("before")["port"]
        fork = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(backend.event("a")["port"] == port))
        fork.start()
        fork.join()
        assert (fork.exitcode, backend.event("after")["port"]) == (0, port)


def test_tasks_do_not_wait_for_each_other_nor_get_a_cancelled_ones_answer(echo):
    async def read():
        async with AsyncBackend(echo.url, "sk_1", on_outage="block") as backend:
            late = asyncio.create_task(backend.event("late"))
            await asyncio.to_thread(eventually, echo.is_waiting.is_set)
            answers = await asyncio.gather(*(backend.event(str(number)) for number in range(10)))
            late.cancel()
            await asyncio.wait([late])
            echo.may_answer.set()
            return [*answers, await backend.event("10")]

    assert [answer["path"] for answer in asyncio.run(read())] == [f"/v4/events/{number}" for number in range(11)]


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_one_client_serves_a_new_event_loop_for_each_request_and_keeps_no_old_connection(echo):
    backend = AsyncBackend(echo.url, "sk_1", on_outage="block")
    threads = threading.active_count()
    for number in range(10):
        assert asyncio.run(backend.event(str(number)))["path"].endswith(str(number))
    gc.collect()
    eventually(lambda: threading.active_count() <= threads + 1)  # the server has one for each open connection


@pytest.mark.parametrize("url", ["localhost:8081", "ftp://a", "http://", "http://a:port", "http://ann:secret@a:8081"])
def test_a_wrong_url_is_refused_at_once(url):
    with pytest.raises(ValueError) as raised:
        Backend(url, "sk_1", on_outage="allow")
    assert "secret" not in str(raised.value)
