"""examples/trial-abuse, set up as its README says, against each way of asking for a second trial."""

import re
import sys
import time
from contextlib import closing
from urllib.parse import parse_qs

import httpx
import pytest

from perf.browsers_kit.chromium import CLAIM_WINDOW_S, visit
from tests.agent.calls import SLOW_TIMERS
from tests.harness import devices
from tests.harness.processes import Service, free_port, is_listening
from tests.harness.server import Site, Tracio
from tests.test_readme import ROOT, blocks, shell
from tracio import Backend

STARTED, REVIEWED, REFUSED = "trial has started", "check a few things", "could not check"


class App(Service):
    def __init__(self, directory, server, site):
        super().__init__(directory / "log")
        self.server, self.site = server, site
        self.port, self.environment = free_port(), {"SECRET_KEY": site.secret_key}
        self.url = f"http://127.0.0.1:{self.port}"

    def command(self):
        places = "--port", self.port, "--endpoint", self.server.url, "--api", self.server.admin_url
        return [sys.executable, ROOT / "examples/trial-abuse/app.py", self.site.public_key, *places]

    def is_ready(self):
        return is_listening(self.port)

    def post(self, email, event_id):
        return httpx.post(self.url, data={"email": email, "event_id": event_id}, trust_env=False, timeout=30).text

    def decided(self, email):
        """The decision and its reasons, as the app printed them."""
        return re.findall(f"^'{email}' (.*)", self.log, re.MULTILINE)[-1].split()

    def identify(self, number, client=None):
        """An event of a person's browser, simulated; with empty storage unless there is a client."""
        signals = devices.laptop(number)
        headers = devices.browser_headers(signals) | devices.behind(number)
        return (client or self.server.client(self.site)).identify(devices.honest(signals), headers=headers).event_id


@pytest.fixture(scope="module")
def app(server, tmp_path_factory):
    printed = shell(*blocks("examples/trial-abuse/README.md", "sh"), server)
    site = Site("trials", *re.findall(r"[ps]k_\w+", printed)[:2])
    with App(tmp_path_factory.mktemp("app"), server, site) as running:
        yield running


def sign_up(page, email):
    page.evaluate(f"() => {{ {SLOW_TIMERS} }}")
    with page.expect_navigation():
        page.get_by_label("Email").fill(email)
        page.get_by_role("button").click()
    return page.get_by_role("status").inner_text()


def test_each_person_gets_one_trial_and_cleared_storage_gets_a_review(app):
    browser = app.server.client(app.site)
    assert STARTED in app.post("ann@example.com", app.identify(1, browser))
    assert STARTED in app.post("bob@example.com", app.identify(2))
    assert REVIEWED in app.post("ann2@example.com", app.identify(1, browser))
    browser.forget()
    assert REVIEWED in app.post("ann3@example.com", app.identify(1, browser))
    assert app.decided("ann2@example.com") == app.decided("ann3@example.com") == ["review", "one-trial"]


def test_playing_twins_with_a_private_window_gets_a_review(app):
    usual, private = app.server.client(app.site), app.server.client(app.site)
    assert STARTED in app.post("fay@example.com", app.identify(7, usual))
    time.sleep(CLAIM_WINDOW_S)
    for browser in (private, usual, private):
        app.identify(7, browser)
    time.sleep(CLAIM_WINDOW_S)
    for email, browser in (("fay2@example.com", None), ("fay3@example.com", private)):
        assert REVIEWED in app.post(email, event_id := app.identify(7, browser))
        assert app.decided(email) == ["review", "one-trial"]
        assert {each["reason"] for each in app.server.event(app.site, event_id)["tracio"]["related"]} == {"twin"}


def test_a_mistyped_address_does_not_use_up_the_trial(app):
    assert "Enter an email" in app.post("cy", app.identify(3))
    assert STARTED in app.post("cy@example.com", app.identify(3))


def test_a_taken_address_ties_no_device_to_its_account(app):
    assert STARTED in app.post("gil@example.com", app.identify(8))
    assert "already has an account" in app.post("Gil@example.com", app.identify(9))
    assert len(app.server.api(app.site, "/v4/devices?linked_id=gil@example.com")["devices"]) == 1


def test_an_event_id_must_be_there_genuine_and_unused(app):
    event_id = app.identify(4)
    assert REVIEWED in app.post("di@example.com", "")
    assert app.decided("di@example.com") == ["review", "no_event"]
    assert REFUSED in app.post("di@example.com", f"2{event_id[1:]}")
    assert app.decided("di@example.com") == ["block", "unknown_event"]
    assert STARTED in app.post("di@example.com", event_id)
    assert REFUSED in app.post("di2@example.com", event_id)
    assert app.decided("di2@example.com") == ["block", "already_used"]


@pytest.mark.parametrize(("number", "disguise"), [(5, dict), (6, devices.honest)])
def test_a_script_that_invents_a_new_device_gets_a_review(app, number, disguise):
    result = app.server.client(app.site).identify(disguise(devices.laptop(number)), headers=devices.behind(number))
    assert REVIEWED in app.post("script@example.com", result.event_id)
    assert app.decided("script@example.com") == ["review", "not-a-person"]


def test_playwright_gets_a_review_and_once_approved_is_known_with_cleared_storage_and_in_private(app, chromium, start):
    usual, private = start(visit(chromium, app.url)), start(visit(chromium, app.url))
    with usual.expect_request(lambda request: request.is_navigation_request()) as sent:
        assert REVIEWED in sign_up(usual, "eve@example.com")
    assert app.decided("eve@example.com") == ["review", "not-a-person"]
    (event_id,) = parse_qs(sent.value.post_data)["event_id"]
    with closing(Backend(app.server.admin_url, app.site.secret_key, on_outage="block")) as backend:
        backend.update_event(event_id, linked_id="eve@example.com")
    time.sleep(CLAIM_WINDOW_S)
    usual.evaluate("(publicKey) => Tracio.start({ publicKey }).forget()", app.site.public_key)
    for page, email in ((usual, "eve2@example.com"), (private, "eve3@example.com")):
        assert REVIEWED in sign_up(page, email)
        assert app.decided(email) == ["review", "one-trial", "not-a-person"]


def test_with_the_agent_blocked_a_sign_up_gets_a_review_and_a_reload_sends_nothing(app, chromium, start):
    page = start(visit(chromium, "about:blank"))
    page.route("**/agent.js", lambda route: route.abort("blockedbyclient"))
    page.goto(app.url)
    assert REVIEWED in sign_up(page, "hal@example.com")
    assert app.decided("hal@example.com") == ["review", "no_event"]
    assert page.reload().request.method == "GET"
    assert REVIEWED in page.get_by_role("status").inner_text()


def test_with_tracio_stopped_a_sign_up_gets_a_review(chromium, start, tmp_path):
    server = start(Tracio(tmp_path / "data", workers=1))
    app = start(App(tmp_path, server, server.add_site()))
    with_agent = start(visit(chromium, app.url))
    server.stop()
    without_agent = start(visit(chromium, app.url))
    for page, has_agent in ((with_agent, True), (without_agent, False)):
        assert page.evaluate("'Tracio' in window") == has_agent
        assert REVIEWED in sign_up(page, email := f"{has_agent}@example.com".lower())
        assert app.decided(email) == ["review", "outage"]
