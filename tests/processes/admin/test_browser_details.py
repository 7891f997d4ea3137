"""What an event says of browsers whose user agents mislead."""

import pytest

from tests.harness import devices
from tests.harness.phones import IPHONE_APPS, iphone_view
from tests.identity.test_resolver import ANDROID_AS_PC, IPAD_AS_MAC, IPHONE, LAPTOP, MAC_SAFARI, edited

IPAD = IPAD_AS_MAC | {"screen_width": 834, "screen_height": 1194}
IPAD_VIEW = edited(IPAD, " Version/26.1 Safari/604.1", "")
TABLET = ANDROID_AS_PC | {"model": None, "os_version": None}
LINUX = edited(LAPTOP, "Windows NT 10.0; Win64; x64", "X11; Linux x86_64") | {"platform": "Linux x86_64"}
DETAILS = {
    "iOS 26": (IPHONE, "Mobile Safari", "iOS", "26.1", "iPhone"),
    "iOS 18": (edited(IPHONE, "Version/26.1", "Version/18.5"), "Mobile Safari", "iOS", "18.6", "iPhone"),
    "Instagram": (iphone_view(IPHONE_APPS[0].format("iPhone14,7")), "Instagram", "iOS", "26.2", "iPhone"),
    "Facebook": (iphone_view(IPHONE_APPS[1].format("iPhone14,7")), "Facebook", "iOS", "26.2", "iPhone"),
    "an iPad": (IPAD, "Mobile Safari", "iOS", "26.1", "iPad"),
    "an iPad's web view": (IPAD_VIEW, "Mobile Safari UI/WKWebView", "iOS", "", "iPad"),
    "Chrome on an iPad": (
        edited(IPAD, "Version/26.1", "CriOS/150 Version/11.1.1"),
        "Chrome Mobile iOS",
        "iOS",
        "",
        "iPad",
    ),
    "an iPhone as a Mac": (IPAD_AS_MAC, "Mobile Safari", "iOS", "26.1", "iPhone"),
    "a tablet with hints": (ANDROID_AS_PC | {"model": "SM-X710"}, "Chrome", "Android", "15.0.0", "SM-X710"),
    "a tablet without": (TABLET, "Chrome", "Android", "", "Other"),
    "a tablet that hides its processor": (TABLET | {"platform": "Linux x86_64"}, "Chrome", "Android", "", "Other"),
    "a Mac": (edited(MAC_SAFARI, "Mac OS X", "Mac OS X 10_15_7"), "Safari", "Mac OS X", "10.15.7", "Mac"),
    "Linux with a touch screen": (LINUX | {"touch_points": 10}, "Chrome", "Linux", "", "Other"),
}


@pytest.fixture(scope="module")
def site(server):
    return server.add_site()


@pytest.mark.parametrize(("number", "name"), list(enumerate(DETAILS)))
def test_the_browser_system_and_device_are_the_true_ones(server, site, number, name):
    signals, *expected = DETAILS[name]
    result = server.client(site).identify(signals, headers=devices.behind(number))
    event = server.api(site, f"/v4/events/{result.event_id}")
    details = event["browser_details"]
    assert [details[field] for field in ("browser_name", "os", "os_version", "device")] == expected
    assert event["tampering"] is False
