"""Firefox and WebKit as Debian ships them. Playwright drives only its own patched builds of these."""

import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx
from marionette_driver.marionette import Marionette

from perf.browsers_kit.firefox import new_profile, refusing_port
from tests.harness.processes import free_port

START_TIMEOUT_S = 60


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    assert found, f"{names[0]} is not on PATH"
    return found


@contextmanager
def running(command, home, port, log):
    """Run a program until the block ends, from when it listens on `port`."""
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    with log.open("w") as output:
        process = subprocess.Popen(
            command, env={**environment, "HOME": str(home)}, stdout=output, stderr=output, start_new_session=True
        )
    try:
        deadline = time.monotonic() + START_TIMEOUT_S
        while True:
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def settled(function):
    """A WebDriver script that calls an async function and reports its value or its error."""
    return f"""const [argument, done] = arguments;
        ({function})(argument).then((value) => done({{ value }}), (error) => done({{ failure: String(error) }}));"""


def unwrap(outcome):
    assert "failure" not in outcome, outcome["failure"]
    return outcome.get("value")


class Firefox:
    def __init__(self, client, log):
        self._client = client
        self._log = log

    def goto(self, url):
        self._in_chrome("Services.console.reset()")
        self._log_start = len(self._log.read_text())
        self._client.navigate(url)

    def evaluate(self, function, argument=None):
        return unwrap(self._client.execute_async_script(settled(function), [argument], sandbox=None))

    def _in_chrome(self, script, *arguments):
        with self._client.using_context("chrome"):
            return self._client.execute_script(script, arguments)

    def console(self):
        """What the current page has logged, and what Firefox has said about it."""
        messages = self._in_chrome("return Services.console.getMessageArray().map((entry) => entry.message)")
        calls = [line for line in self._log.read_text()[self._log_start :].splitlines() if line.startswith("console.")]
        return calls + [message for message in messages if "127.0.0.1" in message]

    def resisting_fingerprinting(self):
        return self._client.using_prefs({"privacy.resistFingerprinting": True})

    @contextmanager
    def zoomed(self, factor):
        self._in_chrome("ZoomManager.zoom = arguments[0]", factor)
        try:
            yield
        finally:
            self._in_chrome("ZoomManager.zoom = 1")

    @contextmanager
    def private_window(self):
        usual = self._client.current_window_handle
        self._client.switch_to_window(self._client.open(type="window", private=True)["handle"])
        try:
            yield
        finally:
            self._client.close()
            self._client.switch_to_window(usual)


@contextmanager
def start_firefox(home):
    with ExitStack() as stack:
        port = free_port()
        preferences = {
            "marionette.port": port,
            # Marionette's recommended settings turn off protections that users have.
            "remote.prefs.recommended": False,
            "devtools.console.stdout.content": True,
            "devtools.console.stdout.chrome": False,
        }
        profile = stack.enter_context(new_profile(home, preferences))
        # On a display, because headless Firefox has no WebGL.
        command = [program("xvfb-run"), "-a", program("firefox-esr", "firefox"), "--no-remote", "--profile", profile]
        stack.enter_context(
            running([*command, "--marionette", "--remote-allow-system-access"], home, port, home / "log")
        )
        client = Marionette("127.0.0.1", port=port)
        client.start_session({"acceptInsecureCerts": True})
        stack.callback(client.delete_session)
        yield Firefox(client, home / "log")


class WebKit:
    """It has no console(): WebKit writes out no messages under automation."""

    def __init__(self, http):
        self._http = http
        capabilities = {"alwaysMatch": {"acceptInsecureCerts": True}}
        self._session = "/session/" + self._post("/session", capabilities=capabilities)["sessionId"]

    def _post(self, path, **body):
        response = self._http.post(path, json=body)
        assert response.is_success, response.text
        return response.json()["value"]

    def goto(self, url):
        self._post(f"{self._session}/url", url=url)

    def evaluate(self, function, argument=None):
        return unwrap(self._post(f"{self._session}/execute/async", script=settled(function), args=[argument]))


@contextmanager
def start_webkit(home):
    with refusing_port() as port:
        command = [program("xvfb-run"), "-a", program("WebKitWebDriver"), "--host=127.0.0.1", f"--port={port}"]
    with (
        running(command, home, port, home / "log"),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=START_TIMEOUT_S, trust_env=False) as http,
    ):
        yield WebKit(http)
