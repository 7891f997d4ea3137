"""A newcomer's first hour, in a real browser, on the seeded demo site."""

import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.harness.server import Site, Tracio
from tracio.demo.seed import FIRST_OF_RING

MAX_TABS = 80
PAGES = (
    *("/", "/?period=7d", "/events", "/accounts?q=trial", "/rings", "/sharing", "/reviews", "/rules", "/lists"),
    *("/audit-log", "/accuracy", "/health", "/install", f"/account?linked_id={FIRST_OF_RING}"),
    f"/connections?linked_id={FIRST_OF_RING}&claimed=true",
)


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    with Tracio(tmp_path_factory.mktemp("seeded") / "data", workers=1) as server:
        printed = server.cli("demo", "seed", "--port", server.port, "--admin-port", server.admin_port)
        public_key, secret_key = re.search(r"pk_\w+", server.log)[0], re.search(r"sk_\w+", printed)[0]
        yield server, Site("tracio-demo", public_key, secret_key), re.search(r"http\S+", printed)[0]


@pytest.fixture
def page(chromium, seeded):
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(seeded[2])
        yield page


def press(page, target):
    """Reaches it by the Tab key alone."""
    for _ in range(MAX_TABS):
        page.keyboard.press("Tab")
        if target.evaluate("node => node === document.activeElement"):
            with page.expect_navigation():
                page.keyboard.press("Enter")
            return
    pytest.fail("the keyboard does not reach it")


def test_from_one_account_an_analyst_blocks_its_ring_by_keyboard(page, seeded):
    server, site, _ = seeded
    expect(page.locator("tr", has_text="trial-").locator("td").nth(1)).to_have_text("25")
    page.get_by_role("searchbox").fill(FIRST_OF_RING.upper())
    with page.expect_navigation():
        page.keyboard.press("Enter")
    press(page, page.get_by_role("link", name=FIRST_OF_RING))
    press(page, page.get_by_role("link", name="Connections"))
    expect(page.get_by_role("heading", name="5 devices and 25 accounts")).to_contain_text("5 accounts only attempted")
    page.get_by_label("With browsers' claims").check()
    press(page, page.get_by_role("button", name="Show"))
    expect(page.locator(".graph line.claimed")).to_have_count(1)
    expect(page.get_by_label("customer-77@example.com")).not_to_be_checked()
    press(page, page.get_by_role("button", name="Block selected"))
    assert server.api(site, "/v4/lists")["entries"] == []
    page.get_by_label("Note").fill("Trials in a ring")
    press(page, page.get_by_role("button", name="Block", exact=True))
    expect(page.get_by_role("status")).to_contain_text("Blocked")
    expect(page.locator(".graph .block")).to_have_count(25)
    entries = server.api(site, "/v4/lists")["entries"]
    assert len(entries) == 25 and {entry["note"] for entry in entries} == {"Trials in a ring"}
    assert not any("customer" in entry["value"] for entry in entries)


def test_a_kiosk_is_named_as_the_end_of_a_cluster(page, seeded):
    page.goto(f"{seeded[0].admin_url}/connections?linked_id=customer-2@example.com")
    expect(page.get_by_role("note")).to_contain_text("Not followed: 1 hub")
    expect(page.locator("tr", has=page.locator(".chip", has_text="hub")).get_by_role("checkbox")).not_to_be_checked()


@pytest.mark.parametrize("width", [390, 1280])
def test_every_page_fits_the_screen_and_loads_nothing_from_elsewhere(page, seeded, width):
    admin_url, requested = seeded[0].admin_url, []
    page.on("request", lambda request: requested.append(request.url))
    page.set_viewport_size({"width": width, "height": 800})
    for path in PAGES:
        assert page.goto(admin_url + path).ok, path
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
    assert all(url.startswith(admin_url) for url in requested)
    page.goto(f"{admin_url}/?period=7d")
    chart = page.locator(".chart").first
    bar, labels = (
        chart.locator("rect").last.bounding_box(),
        [each.bounding_box() for each in chart.locator(".time").all()],
    )
    assert bar["x"] + bar["width"] <= width and bar["height"] > 0
    assert len(set(chart.locator(".time").all_text_contents())) == len(labels) == 7
    assert all(left["x"] + left["width"] < right["x"] for left, right in pairwise(labels))


def test_the_demo_page_leads_to_its_visit(page, seeded):
    server, site, _ = seeded
    page.goto(f"{server.url}/demo?key={site.public_key}")
    expect(page.locator("#explanation")).to_contain_text("no known device was a sure match")
    visitor_id = page.locator("#visitor-id").text_content()
    page.get_by_role("link", name="in the dashboard").click()
    expect(page.locator("main")).to_contain_text(visitor_id)
