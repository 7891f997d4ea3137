import pytest
from playwright.sync_api import expect

from tests.harness import devices
from tests.processes.admin.backend import HOSTILE, Backend


@pytest.fixture
def page(chromium):
    with chromium.new_context() as context:
        yield context.new_page()


def sign_in(page, backend, secret_key=None):
    page.goto(backend.server.admin_url)
    page.get_by_label("secret key").fill(secret_key or backend.site.secret_key)
    page.get_by_role("button", name="Sign in").click()


def search(page, text):
    with page.expect_navigation():
        page.get_by_role("searchbox").fill(text)
        page.keyboard.press("Enter")
    return page.locator("main")


def test_a_session_needs_a_key_and_ends_with_it(page, server):
    backend = Backend(server)
    sign_in(page, backend, "sk_wrong")
    expect(page.get_by_role("alert")).to_contain_text("No site has this key")
    sign_in(page, backend)
    expect(page.locator("pre").first).to_contain_text(backend.site.public_key)
    (cookie,) = page.context.cookies()
    assert cookie["httpOnly"] and backend.site.secret_key not in cookie["value"]
    forged = f"{Backend(server).site_id}.{cookie['value'].partition('.')[2]}"
    page.context.add_cookies([{**cookie, "value": forged}])
    assert "Sign in" in page.goto(f"{server.admin_url}/health").text()
    page.context.add_cookies([cookie])
    assert "Redis ring" in page.goto(f"{server.admin_url}/health").text()
    backend.registry.edit(lambda control: control.site(backend.site.name).api_keys.clear())
    assert "Sign in" in page.goto(f"{server.admin_url}/health").text()


def test_signing_in_explains_a_public_key_and_keeps_the_page_asked_for(page, server, site):
    page.goto(f"{server.admin_url}/rings?order=risk")
    for key in (site.public_key, site.secret_key):
        page.get_by_label("secret key").fill(key)
        page.keyboard.press("Enter")
        if key == site.public_key:
            expect(page.get_by_role("alert")).to_contain_text("That is a public key")
    expect(page).to_have_url(f"{server.admin_url}/rings?order=risk")


def test_every_page_shows_the_sites_traffic_as_text(page, backend):
    requested, browser, hostile = [], backend.server.client(backend.site), HOSTILE.partition("\\")[0]
    page.on("request", lambda request: requested.append(request.url))
    signals = {**devices.laptop(1), "gpu_renderer": HOSTILE}
    browser.identify(signals, "ann", headers=devices.behind(1))
    moved = browser.identify({**signals, "timezone": "Asia/Tokyo"}, hostile, {"a": HOSTILE + "\ud800"}, url=HOSTILE)
    backend.patch(backend.visit(2, linked_id="forged"), linked_id="ann")
    sign_in(page, backend)
    expect(page.locator(".tile strong")).to_have_text(["3", "2", "1", "0", "0"])
    expect(page.locator("svg rect").first).to_be_visible()
    expect(search(page, "ann").locator("tr")).to_have_count(3)
    expect(search(page, devices.address(1)).locator("tr")).to_have_count(2)
    expect(search(page, hostile).locator("td", has_text=hostile)).to_have_count(1)
    expect(search(page, "nobody")).to_contain_text("Nothing found")
    expect(search(page, moved.visitor_id).locator("p", has_text="Changed").first).to_have_text(
        f"Changed timezone from {signals['timezone']} to Asia/Tokyo"
    )
    expect(page.locator("main img")).to_have_count(0)
    expect(search(page, moved.event_id)).to_contain_text(hostile)
    expect(page.locator("main img")).to_have_count(0)
    page.get_by_role("link", name="Sharing").click()
    expect(page.locator("td:first-child")).to_have_text([moved.visitor_id, "ann"])
    page.get_by_role("link", name="Health").click()
    expect(page.locator("tr", has_text="local").locator(".chip")).to_have_text("ok")
    assert all(url.startswith(backend.server.admin_url) for url in requested)


def test_an_events_page_leads_to_its_related_visitors(page, backend):
    browser = backend.server.client(backend.site)
    owner, taker = browser.identify(devices.laptop(1)), browser.identify(devices.android(1))
    sign_in(page, backend)
    related = search(page, taker.event_id).locator("section", has_text="Related visitors")
    expect(related).to_contain_text("copied_token")
    expect(related.get_by_role("link")).to_have_text(owner.visitor_id)
    page.goto(f"{backend.server.admin_url}/connections?visitor_id={taker.visitor_id}")
    expect(page.locator("section", has_text="may be these machines")).to_contain_text(owner.visitor_id)


def test_going_back_to_a_confirmation_shows_it_again(page, server):
    (backend := Backend(server)).pair(1, "ann")
    sign_in(page, backend)
    page.goto(f"{server.admin_url}/account?linked_id=ann")
    page.get_by_role("button", name="Block…").click()
    page.get_by_role("link", name="ann").click()
    page.go_back()
    expect(page.get_by_role("heading", name="Block?")).to_be_visible()


def test_a_periods_tab_keeps_a_draft_of_the_rules(page, server):
    sign_in(page, Backend(server))
    page.goto(f"{server.admin_url}/rules")
    page.get_by_label("Edit").fill("# half a thought")
    page.get_by_role("button", name="7 days").click()
    expect(page).to_have_url(f"{server.admin_url}/rules?period=7d")
    expect(page.get_by_label("Edit")).to_have_value("# half a thought")
