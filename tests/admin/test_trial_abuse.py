"""examples/trial-abuse, in a real browser."""

import sys
import time
from pathlib import Path

import pytest

from harness import devices
from harness.processes import Service, free_port, is_listening
from perf.browsers_kit.chromium import CLAIM_WINDOW_S, visit
from tests.admin.backend import Backend

APP = Path(__file__).parents[2] / "examples" / "trial-abuse" / "app.py"


class App(Service):
    def __init__(self, directory, backend, *flags):
        super().__init__(directory / "log")
        self.port, self.environment = free_port(), {"SECRET_KEY": backend.site.secret_key}
        self.url = f"http://127.0.0.1:{self.port}"
        places = "--endpoint", backend.server.url, "--api", backend.server.admin_url, "--database", directory / "db"
        self.arguments = backend.site.public_key, "--port", self.port, *places, *flags

    def command(self):
        return [sys.executable, APP, *self.arguments]

    def is_ready(self):
        return is_listening(self.port)


@pytest.fixture
def backend(server):
    return Backend(server)


def sign_up(page, email="ann@example.com"):
    with page.expect_navigation():
        page.get_by_label("Email").fill(email)
        page.get_by_role("button").click()
    return page.get_by_role("status").inner_text()


def test_a_device_gets_one_trial_whatever_it_does_to_its_storage(chromium, start, tmp_path, backend):
    app = start(App(tmp_path, backend))
    usual, private = start(visit(chromium, app.url)), start(visit(chromium, app.url))
    assert "has started" in sign_up(usual)
    assert len(backend.found(linked_id="ann@example.com")) == 1
    time.sleep(CLAIM_WINDOW_S)
    for page in (private, usual, private, usual, private):
        assert "already had" in sign_up(page, "bob@example.com")
    time.sleep(CLAIM_WINDOW_S)
    fresh = start(visit(chromium, app.url))
    assert "already had" in sign_up(fresh, "cy@example.com")
    assert backend.call("/v4/events", limit=1)["events"][0]["tracio"]["crowd"]
    assert "already had" in sign_up(fresh, "cy@example.com")


def test_an_event_id_must_be_genuine_fresh_and_unused(chromium, start, tmp_path, backend):
    usual, strict = start(App(tmp_path / "a", backend)), start(App(tmp_path / "b", backend, "--max-age", 0))
    requests = start(chromium.new_context()).request

    def post(app, event_id):
        return requests.post(app.url, form={"email": "ann@example.com", "event_id": event_id}).text()

    event_id = backend.visit(1).event_id
    assert "too old" in post(strict, event_id)
    assert "unknown" in post(usual, "1" + event_id)
    assert "has started" in post(usual, event_id)
    assert "used before" in post(usual, event_id)
    assert "has started" in post(usual, backend.server.client(backend.site).identify(devices.android()).event_id)
