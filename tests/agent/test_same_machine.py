"""Chromium and Firefox on this computer. Playwright gives Chromium a screen and a timezone, so it gets Firefox's."""

import pytest

from perf.browsers_kit.chromium import Setup, visit
from tests.agent.calls import get, signals


@pytest.mark.parametrize("is_same_screen", [True, False])
def test_two_browsers_are_two_visitors_on_one_machine(server, site, any_site, shop, chromium, firefox, is_same_screen):
    firefox.goto(shop)
    found, first = signals(firefox, any_site), get(firefox, site)
    screen = (found["screen_width"], found["screen_height"]) if is_same_screen else (3440, 1440)
    with visit(chromium, shop, Setup(timezone=found["timezone"], screen=screen)) as page:
        second = get(page, site)
    assert first["visitor_id"] != second["visitor_id"]
    for result, other in ((second, first), (get(firefox, site), second)):
        related = server.event(site, result["event_id"])["tracio"]["related"]
        assert related == [{"visitor_id": other["visitor_id"], "reason": "same_machine"}] * is_same_screen
