"""Which visits get the same ID, and which do not."""

import json
import time

import pytest

from perf.browsers_kit.chromium import CHANGES, CLAIM_WINDOW_S, launch_options, visit
from tests.agent.calls import get, renderings, signals
from tests.harness.server import Tracio

CHANGED_SIGNALS = {
    "nothing else changed": set(),
    "browser update": {"user_agent"},
    "another timezone": {"timezone"},
    "another language": {"languages", "locale"},
    "another monitor": {"screen_width", "screen_height"},
    "zoom": {"pixel_ratio"},
    "resized window": set(),
    "dark mode": {"dark_mode"},
    "reduced motion": {"reduced_motion"},
    "forced colours": {"accessibility"},
}


@pytest.fixture(scope="module")
def first_visits(chromium, server, shop):
    """For each change, a site and its one earlier visit, older than the claim window."""
    sites = {change: server.add_site(f"change-{index}") for index, change in enumerate(CHANGES)}
    with visit(chromium, shop) as page:
        visits = {change: (site, get(page, site, details=True)) for change, site in sites.items()}
    time.sleep(CLAIM_WINDOW_S)
    return visits


@pytest.mark.parametrize("change", CHANGES)
def test_the_id_survives_cleared_storage_and(change, first_visits, chromium, shop):
    site, before = first_visits[change]
    with visit(chromium, shop, CHANGES[change]) as page:
        after = get(page, site, details=True)
    changed = {name for name, value in after["signals"].items() if value != before["signals"][name]}
    assert changed == CHANGED_SIGNALS[change]
    assert (after["visitor_id"], after["match"]) == (before["visitor_id"], "hardware")


@pytest.mark.extended
def test_the_id_survives_a_server_restart(tmp_path, pages, open_page):
    with Tracio(tmp_path / "data", workers=1) as server:
        site = server.add_site("restarted")
        page = open_page(pages.add_page(f"{server.url}/v1/agent.js"))
        before = get(page, site)
        server.restart()
        page.reload()
        after = get(page, site)
    assert (after["visitor_id"], after["match"]) == (before["visitor_id"], "token")


def test_different_devices_and_browsers_get_different_ids(playwright, chromium, page, firefox, webkit, shop, site):
    ids = [get(page, site)["visitor_id"]]
    for device in ("Pixel 7", "iPhone 14", "Galaxy Tab S4", "Desktop Edge"):
        options = {name: value for name, value in playwright.devices[device].items() if name != "default_browser_type"}
        with chromium.new_context(**options) as context:
            emulated = context.new_page()
            emulated.goto(shop)
            ids.append(get(emulated, site)["visitor_id"])
    for browser in (firefox, webkit):
        browser.goto(shop)
        ids.append(get(browser, site)["visitor_id"])
    assert len(set(ids)) == len(ids), ids


def test_a_firefox_private_window_gets_the_same_id(firefox, shop, site):
    firefox.goto(shop)
    usual = get(firefox, site, details=True)
    with firefox.private_window():
        firefox.goto(shop)
        private = get(firefox, site, details=True)
    assert private["signals"]["canvas"] in (None, usual["signals"]["canvas"])
    assert (private["visitor_id"], private["match"]) == (usual["visitor_id"], "hardware")


def test_firefox_zoom_changes_no_rendering(firefox, shop, any_site):
    firefox.goto(shop)
    usual = renderings(firefox, any_site)
    firefox.goto(shop)
    with firefox.zoomed(1.5):
        firefox.evaluate("async () => { while (devicePixelRatio === 1) await new Promise(requestAnimationFrame); }")
        assert renderings(firefox, any_site) == usual


def test_chromium_zoom_and_monitor_scale_change_no_rendering(playwright, tmp_path, shop, any_site, usual_renderings):
    """The real settings, which reach the font code where emulation does not."""
    (tmp_path / "Default").mkdir()
    (tmp_path / "Default/Preferences").write_text(json.dumps({"partition": {"default_zoom_level": {"x": 1}}}))
    options = launch_options()
    options["args"].append("--force-device-scale-factor=2")
    with playwright.chromium.launch_persistent_context(tmp_path, no_viewport=True, **options) as context:
        page = context.new_page()
        page.goto(shop)
        assert signals(page, any_site)["pixel_ratio"] == pytest.approx(2 * 1.2)
        assert renderings(page, any_site) == usual_renderings
