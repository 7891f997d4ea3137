"""The demo page."""

import re

from playwright.sync_api import expect

from tests.agent.calls import SLOW_TIMERS
from tracio.signals import SIGNALS

expect.set_options(timeout=15_000)


def test_the_demo_shows_the_visitor_and_recognises_it_without_the_token(open_page, server, site):
    page = open_page("about:blank")
    page.add_init_script(SLOW_TIMERS)
    page.goto(f"{server.url}/demo?key={site.public_key}")
    expect(page.locator("#match")).to_have_text("new")
    expect(page.locator("#confidence")).to_have_text(re.compile(r"^\d+\.\d%$"))
    expect(page.locator("#timings th")).to_have_text(["decrypt", "normalize", "hash", "resolve", "serialize"])
    expect(page.locator("#signals dt")).to_have_count(len(SIGNALS))
    assert set(page.locator("#signals dt").all_text_contents()) == {signal.name for signal in SIGNALS}
    expect(page.locator("#score")).to_have_text("hidden")
    visitor_id = page.inner_text("#visitor-id")
    assert re.fullmatch(r"[A-Za-z0-9]{20}", visitor_id)

    page.click("#again")
    expect(page.locator("#match")).to_have_text("token")
    page.click("#forget")
    expect(page.locator("#match")).to_have_text("hardware")
    expect(page.locator("#visitor-id")).to_have_text(visitor_id)
    assert [message.text for message in page.console_messages() if "favicon" not in message.location["url"]] == []


def test_the_demo_site_runs_deep_probes_and_shows_the_score_with_its_findings(open_page, server):
    page = open_page("about:blank")
    page.add_init_script(SLOW_TIMERS)
    page.goto(re.search(r"http://\S+/demo\?key=\S+", server.log)[0])
    expect(page.locator("#findings li", has_text="program controls it").locator("code")).to_have_text("webdriver")
    assert "developer_tools" in page.locator("#findings code").all_text_contents()
    assert int(page.inner_text("#score")) == sum(map(int, page.locator("#findings b").all_text_contents()))
    expect(page.locator("#probes div", has_text="worker_system").locator("dd")).to_have_text("false")
    assert [message.text for message in page.console_messages() if "Security Policy" in message.text] == []


def test_the_demo_asks_for_a_missing_key(open_page, server):
    expect(open_page(f"{server.url}/demo").get_by_role("alert")).to_contain_text("?key=")


def test_the_demo_shows_a_refusal(open_page, server):
    alert = open_page(f"{server.url}/demo?key=unknown").get_by_role("alert")
    expect(alert).to_have_text("no site has this public key (public_api_key_not_found)")
