"""The signals against each other and against the request's headers."""

import json

import pytest

from tests.harness import devices
from tests.harness.server import run_tracio
from tests.risk.world import LAPTOP, NOWHERE, codes

ANDROID, IPHONE = devices.android(), devices.iphone()
MAC_AGENT = LAPTOP["user_agent"].replace("Windows NT 10.0; Win64; x64", "Macintosh; Intel Mac OS X 10_15_7")
LINUX_AGENT = LAPTOP["user_agent"].replace("Windows NT 10.0; Win64; x64", "X11; Linux x86_64")
FIREFOX = "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:140.0) Gecko/20100101 Firefox/140.0"
SAFARI = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 Version/26.1 Safari/605.1.15"
MESA, LINUX_FONTS = "ANGLE (Intel, Mesa Intel(R) UHD Graphics 620, OpenGL 4.6)", ["DejaVu Sans", "Liberation Mono"]
LIES = {"platform_mismatch", "gpu_mismatch", "engine_mismatch", "impossible_value", "inconsistent_device"}
SIGNALS = {
    "a laptop": (LAPTOP, set()),
    "an Android phone": (ANDROID, set()),
    "an iPhone": (IPHONE, set()),
    "a phone that asks for desktop sites": (ANDROID | {"user_agent": LINUX_AGENT}, set()),
    "a phone that asks as Windows": (ANDROID | {"user_agent": LAPTOP["user_agent"]}, set()),
    "an iPad that asks as a Mac": (IPHONE | {"user_agent": SAFARI, "platform": "MacIntel"}, set()),
    "a workstation": (LAPTOP | {"cores": 128}, set()),
    "a remote desktop": (LAPTOP | {"gpu_renderer": "ANGLE (Google, Vulkan 1.3.0 (SwiftShader Device))"}, set()),
    "another platform": (LAPTOP | {"platform": "Linux x86_64"}, {"platform_mismatch"}),
    "a Mac with Direct3D": (
        LAPTOP | {"user_agent": MAC_AGENT, "platform": "MacIntel", "fonts": ["Menlo"]},
        {"gpu_mismatch"},
    ),
    "a Firefox that tells its memory": (LAPTOP | {"user_agent": FIREFOX}, {"engine_mismatch"}),
    "201 cores": (LAPTOP | {"cores": 201}, {"impossible_value"}),
    "202 cores": (LAPTOP | {"cores": 202}, {"unusual_value"}),
    "7 GB": (LAPTOP | {"memory_gb": 7}, {"impossible_value"}),
    "a negative screen": (LAPTOP | {"screen_width": -1}, {"impossible_value"}),
    "a phone with no touch": (ANDROID | {"touch_points": 0}, {"unusual_touch"}),
    "one oddity": (LAPTOP | {"fonts": LINUX_FONTS}, {"unusual_fonts"}),
    "two oddities": (
        LAPTOP | {"fonts": LINUX_FONTS, "gpu_renderer": MESA},
        {"unusual_fonts", "unusual_gpu", "inconsistent_device"},
    ),
    "a virtual card": (LAPTOP | {"gpu_renderer": "ANGLE (VMware, VMware SVGA 3D Direct3D11)"}, {"virtual_gpu"}),
    "no window": (
        LAPTOP | {"user_agent": LAPTOP["user_agent"].replace("Chrome", "HeadlessChrome")},
        {"headless_user_agent"},
    ),
}


@pytest.fixture(scope="module")
def replayed():
    visits = [{"time": "2026-01-02T03:04:05Z", "ip": NOWHERE, "signals": signals} for signals, _ in SIGNALS.values()]
    done = run_tracio("replay", "-", stdin="\n".join(map(json.dumps, visits)).encode())
    return dict(zip(SIGNALS, map(json.loads, done.stdout.splitlines()), strict=True))


@pytest.mark.parametrize("name", SIGNALS)
def test_replay_prints_what_the_signals_alone_show(replayed, name):
    answer, expected = replayed[name], SIGNALS[name][1]
    assert {finding["code"] for finding in answer["risk"]} == expected
    assert answer["tampering"] == bool(expected & LIES)
    assert answer["suspect_score"] == sum(finding["points"] for finding in answer["risk"])


def test_a_server_finds_the_same_and_sets_the_fields(shop):
    results = {name: shop.server.client(shop.site).identify(each, headers=devices.behind(2000 + number))
               for number, (name, (each, _)) in enumerate(SIGNALS.items())}  # fmt: skip
    for name, result in results.items():
        event, expected = shop.event(result), SIGNALS[name][1]
        assert codes(event) == expected | {"unverified_client"}, name
        assert (event["tampering"], event["virtual_machine"]) == (bool(expected & LIES), "virtual_gpu" in expected)
        assert event.get("bot") == ("bad" if "headless_user_agent" in expected else None)
    assert shop.event(results["one oddity"])["tampering_details"]["anomaly_score"] == 0.25


def test_a_script_that_tells_nothing_is_identified_and_nothing_is_called_false(shop):
    event = shop.event(shop.server.client(shop.site).identify({"cores": 4}))
    assert codes(event) == {"unverified_client"}
    assert not {"bot", "tampering", "virtual_machine", "incognito", "privacy_settings", "developer_tools"} & set(event)


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({}, set()),
        ({"Sec-CH-UA": None, "Sec-CH-UA-Platform": None}, set()),
        ({"User-Agent": "Amazon CloudFront"}, {"missing_headers"}),
        ({"Accept-Language": None}, {"missing_headers"}),
        ({"User-Agent": "python-requests/2.32", "Origin": None}, {"scripted_request"}),
        ({"User-Agent": MAC_AGENT}, {"user_agent_mismatch"}),
        ({"User-Agent": FIREFOX}, {"user_agent_mismatch"}),
        ({"User-Agent": LAPTOP["user_agent"].replace("150", "120")}, {"unusual_headers"}),
        ({"Sec-CH-UA-Platform": '"Linux"'}, {"client_hints_mismatch"}),
        ({"Sec-CH-UA": '"Chromium";v="120"'}, {"unusual_headers"}),
        ({"Accept-Language": "zh-CN"}, {"unusual_headers"}),
        ({"Accept-Language": "*"}, set()),
    ],
    ids=str,
)
def test_the_headers_are_held_against_the_signals(shop, headers, expected):
    assert codes(shop.come(headers=headers)) == expected
