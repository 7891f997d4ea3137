"""Each kit's pages and scripts in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from perf.browsers_kit.chromium import visit
from tests.agent.calls import SLOW_TIMERS
from tests.harness.server import Tracio
from tests.kits.apps import Allauth, BetterAuth, BetterAuthVariants, Django
from tests.kits.people import PASSWORD, new_address
from tests.processes.admin.conftest import chromium  # noqa: F401

PATIENT_MS = 60_000


@pytest.fixture
def new_page(chromium, start):  # noqa: F811
    """Each has empty storage, and the same signals as the others."""

    def make():
        page = start(visit(chromium, "about:blank"))
        page.add_init_script(SLOW_TIMERS)
        return page

    return make


def send_form(page, app, action, email):
    if isinstance(app, BetterAuth):
        page.goto(app.url)
        shows(page, "Signed out")
    else:
        page.goto(f"{app.url}/accounts/{action}/")
    for field in page.locator("[name=username], [name=email], [name=login]").all():
        field.fill(email)
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    name = {"signup": "Sign up", "login": "Sign in"}[action]
    page.get_by_role("button", name=re.compile(f"^({name}|Continue)$", re.IGNORECASE)).dblclick()


def shows(page, text):
    expect(page.get_by_text(text).first).to_be_visible(timeout=PATIENT_MS)


def pass_review(page, app, email):
    shows(page, "We have sent a code")
    page.get_by_label("Code").fill(app.code(email))
    page.keyboard.press("Enter")
    shows(page, f"Signed in as {email}")


def test_an_owner_a_thief_at_an_identical_browser_and_a_revocation(app, new_page):
    owner, thief, email = new_page(), new_page(), new_address()
    for action in ("signup", "login"):
        owner.context.clear_cookies()
        send_form(owner, app, action, email)
        shows(owner, f"Signed in as {email}")
    assert app.mails(email) == []

    stored = owner.evaluate("Object.entries(localStorage)")
    thief.goto(app.url)
    thief.evaluate("(stored) => stored.forEach((entry) => localStorage.setItem(...entry))", stored)
    send_form(thief, app, "login", email)
    shows(thief, "We have sent a code")
    thief.goto(app.url + app.person.session_path)
    assert email not in thief.content()

    owner.get_by_role("link", name="Your devices").click()
    shows(owner, "Chrome on Linux")
    owner.get_by_role("button", name="Remove").click()
    shows(owner, "No browser is remembered")
    for needs_code in (True, False):
        owner.context.clear_cookies()
        send_form(owner, app, "login", email)
        pass_review(owner, app, email) if needs_code else shows(owner, f"Signed in as {email}")


@pytest.mark.parametrize("app", [Django, pytest.param(BetterAuthVariants, marks=pytest.mark.extended)], indirect=True)
def test_a_link_logs_in_through_the_page_that_identifies_the_browser(app, person, new_page):
    email, page = (someone := person()).join(), new_page()
    if isinstance(app, Django):
        page.goto(f"{app.url}/link/{email}/")
        pass_review(page, app, email)
    else:
        someone.call("/api/auth/sign-in/magic-link", None, email=email)
        page.goto(app.link(email))
        shows(page, "home")
    assert "Chrome" in [device["browser"] for device in app.devices(someone.linked_id) if device["trusted"]][:1]
    assert app.decisions(linked_id=someone.linked_id)[-1]["reasons"][0]["code"] == "new-device"


@pytest.mark.extended
def test_with_tracio_stopped_a_code_lets_the_owner_in_and_keeps_a_thief_out(new_page, start, tmp_path):
    server = start(Tracio(tmp_path / "data", workers=1))
    apps = [start(kind(tmp_path / kind.__name__, server)) for kind in (Django, Allauth, BetterAuth)]
    emails = [app.person(app).join() for app in apps]
    server.stop()
    for app, email in zip(apps, emails, strict=True):
        page, thief = new_page(), app.person(app)
        assert thief.log_in(email, "wrong password", "").status_code < 500
        thief.log_in(email, event="")
        for action, address in (("signup", new_address()), ("login", email)):
            page.context.clear_cookies()
            send_form(page, app, action, address)
            pass_review(page, app, address)
        assert thief.account is None
        page.get_by_role("link", name="Your devices").click()
        shows(page, "cannot be shown or removed right now")
        thief.ask_for_reset(email, "")
        assert thief.reset(app.link(email), "another long password").is_success
