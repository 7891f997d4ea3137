"""The server's judge of probes, on simulated answers. tests/agent/test_probes.py has real browsers."""

import re
from pathlib import Path

import httpx
import pytest

from tests.harness import devices
from tests.risk.world import NOWHERE, Shop, codes
from tracio._core.risk.table import FINDINGS
from tracio.events.query.risk_counts import MIN_EVENTS
from tracio.signals import PROBES, Asked

DOCS = Path(__file__).parents[2] / "docs"
LAPTOP, ANDROID, IPHONE = devices.laptop(), devices.android(), devices.iphone()
FIREFOX = LAPTOP | {
    "user_agent": "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "memory_gb": None,
}
SOFTWARE_GPU = {"gpu_renderer": "ANGLE (Google, Vulkan 1.3.0 (SwiftShader Device))"}
STOCK_SCREEN = {"screen_width": 800, "screen_height": 600}

OLD_CHROMIUM = {"webdriver": None, "patched_webdriver": True, "blank_hints": None}
SAFARI = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 Version/26.1 Safari/605.1.15"
HARMONY = {"platform": "Linux x86_64", "gpu_renderer": "Maleoon 910", "touch_points": 10, "fonts": [], "model": None}
LIBREWOLF = FIREFOX | {"gpu_vendor": None, "gpu_renderer": None, "canvas": None, "timezone": "Atlantic/Reykjavik"}


def saying(signals, old, new):
    return signals | {"user_agent": signals["user_agent"].replace(old, new)}


def yes(*names):
    return dict.fromkeys(names, True)


def engine(name):
    return {each: each == name for each in ("blink", "gecko", "webkit")}


INNOCENT = {
    "a laptop": (LAPTOP, set()),
    "an Android phone": (ANDROID, set()),
    "an iPhone": (IPHONE, set()),
    "Firefox": (FIREFOX | yes("canvas_noise"), set()),
    "a remote desktop": (LAPTOP | SOFTWARE_GPU | yes("no_pointer", "no_scrollbars"), set()),
    "a desktop app with its own user agent": (LAPTOP | SOFTWARE_GPU | yes("blank_hints"), set()),
    "a small old screen": (LAPTOP | SOFTWARE_GPU | STOCK_SCREEN, set()),
    "a small remote desktop": (LAPTOP | SOFTWARE_GPU | STOCK_SCREEN | yes("no_pointer", "fills_screen"), set()),
    "a television's Chromium 79": (saying(LAPTOP, "150", "79") | OLD_CHROMIUM, set()),
    "an old web view that asks as a new Windows": (
        ANDROID | {"user_agent": LAPTOP["user_agent"]} | OLD_CHROMIUM,
        set(),
    ),
    **{
        f"{name} that asks as {desktop}": (phone | {"user_agent": user_agent} | engine(own), set())
        for name, phone, own in [
            ("an Android web view", ANDROID, "blink"),
            ("an iPhone's web view", IPHONE, "webkit"),
            ("an iPad's web view", IPHONE | {"platform": "MacIntel"}, "webkit"),
        ]
        for desktop, user_agent in [
            ("Chrome", LAPTOP["user_agent"]),
            ("Firefox", FIREFOX["user_agent"]),
            ("Firefox on Linux", FIREFOX["user_agent"].replace("Windows NT 10.0; Win64; x64", "X11; Linux x86_64")),
            ("Safari", SAFARI),
        ]
    },
    "HarmonyOS on a laptop": (saying(LAPTOP, "(Windows", "(PC; OpenHarmony 6.0; Windows") | HARMONY, set()),
    "HarmonyOS on a tablet": (saying(ANDROID, "Linux; Android 10; K", "Tablet; OpenHarmony 5.0") | HARMONY, set()),
    "an extension on a phone with no touch": (
        ANDROID | {"touch_points": 0} | yes("patched_details"),
        {"patched_browser", "unusual_touch"},
    ),
    "an extension that hides the GPU": (
        LAPTOP | {"gpu_renderer": "Intel Iris OpenGL Engine"} | yes("patched_details"),
        {"patched_browser", "unusual_gpu"},
    ),
    "resistFingerprinting without WebGL": (LIBREWOLF, {"fingerprint_protection"}),
    "Firefox on a server without WebGL": (LIBREWOLF | {"timezone": "UTC", "canvas": "5a"}, set()),
    "a kiosk": (LAPTOP | yes("fills_screen", "no_pointer"), set()),
    "a window over two screens": (LAPTOP | yes("exceeds_screen"), set()),
    "Brave's screen": (LAPTOP | yes("brave", "fills_screen", "exceeds_screen"), set()),
    "a web view": (ANDROID | yes("fills_screen", "exceeds_screen", "blank_hints", "no_scrollbars"), set()),
    "a phone that asks as Windows": (ANDROID | {"user_agent": LAPTOP["user_agent"]} | yes("worker_system"), set()),
    "Safari's random cores": (IPHONE | yes("worker_details"), set()),
    "Samsung's noise": (
        ANDROID | {"user_agent": ANDROID["user_agent"] + " SamsungBrowser/28.0"} | yes("audio_noise"),
        set(),
    ),
    "a privacy extension": (
        LAPTOP | yes("patched_details", "worker_details", "canvas_noise"),
        {"patched_browser", "fingerprint_protection"},
    ),
    "a developer": (LAPTOP | yes("console_watched"), {"developer_tools"}),
    "a private window": (FIREFOX | yes("private_window"), {"private_window"}),
    "resistFingerprinting": (FIREFOX | {"gpu_renderer": "Mozilla"} | yes("fills_screen"), {"fingerprint_protection"}),
}
GUILTY = {
    "webdriver": LAPTOP | yes("webdriver"),
    "driver_traces": LAPTOP | yes("driver_globals"),
    "emulated_screen": LAPTOP | yes("fills_screen", "exceeds_screen"),
    "headless_browser": LAPTOP | STOCK_SCREEN | yes("no_pointer", "blank_hints"),
    "headless_browser with a viewport": LAPTOP | SOFTWARE_GPU | yes("fills_screen", "no_scrollbars"),
    "hidden_automation": LAPTOP | yes("patched_webdriver") | {"webdriver": None},
    "hidden_automation with only an old user agent": saying(LAPTOP, "150", "79") | OLD_CHROMIUM | yes("pdf_viewer"),
    "hidden_automation with a new user agent": LAPTOP | OLD_CHROMIUM,
    "engine_mismatch behind an iPhone's platform": IPHONE | {"user_agent": SAFARI} | engine("blink"),
    "hidden_automation in frames": LAPTOP | yes("patched_frames"),
    "worker_mismatch": LAPTOP | yes("worker_system"),
    "engine_mismatch": FIREFOX | engine("blink"),
    "engine_mismatch on an iPhone": IPHONE | engine("blink"),
    "engine_mismatch in WebKit": LAPTOP | engine("webkit"),
}


def send(shop, signals, number=0):
    headers = devices.browser_headers({**LAPTOP, **{name: value for name, value in signals.items() if value}})
    with shop.server.client(shop.site) as client:
        return client.identify(signals, headers=headers | {"X-Forwarded-For": f"100.69.{number}.9"})


def events_of(shop, cases):
    results = [send(shop, signals, number) for number, signals in enumerate(cases.values())]
    return dict(zip(cases, map(shop.event, results), strict=True))


def test_honest_browsers_are_neither_bots_nor_tampered(shop):
    events = events_of(shop, {name: devices.honest(signals) for name, (signals, _) in INNOCENT.items()})
    for name, event in events.items():
        assert (codes(event), event["bot"], event["tampering"]) == (INNOCENT[name][1], "not_detected", False), name
        assert event["privacy_settings"] == ("fingerprint_protection" in codes(event)), name
    assert [events[name].get("incognito") for name in ("a laptop", "Firefox", "a private window")] == [
        None,
        False,
        True,
    ]
    watched = [events[name].get("developer_tools") for name in ("Firefox", "a laptop", "a developer")]
    assert watched == [None, False, True]
    assert events["a laptop"]["suspect_score"] == 0
    assert events["a privacy extension"]["tampering_details"] == {"anomaly_score": 0.25, "anti_detect_browser": False}


def test_each_trace_has_its_finding_and_sets_its_fields(shop):
    for name, event in events_of(shop, {name: devices.honest(each) for name, each in GUILTY.items()}).items():
        code = name.split()[0]
        is_lie, is_hidden = code.endswith("mismatch"), code == "hidden_automation"
        assert codes(event) == {code}, name
        assert (event["bot"], event.get("bot_type")) == (("not_detected", None) if is_lie else ("bad", code)), name
        assert event["tampering"] == (is_lie or is_hidden), name
        assert event["tampering_details"]["anti_detect_browser"] == is_hidden, name


def test_a_patched_browser_with_another_systems_fonts_is_tampering(shop):
    result = send(shop, devices.honest(LAPTOP | yes("patched_details") | {"fonts": ["DejaVu Sans"]}))
    assert codes(result) == {"patched_browser", "unusual_fonts", "inconsistent_device"}


def test_a_web_views_own_headers_do_not_contradict_its_desktop_mode(shop):
    posing = ANDROID | {"user_agent": FIREFOX["user_agent"]} | engine("blink")
    headers = {"User-Agent": ANDROID["user_agent"], "Sec-CH-UA-Platform": '"Android"', "Accept-Language": "*"}
    assert codes(shop.come(NOWHERE, headers=headers, **posing)) == set()


def test_harmonyos_is_named(shop):
    event = shop.event(send(shop, INNOCENT["HarmonyOS on a laptop"][0]))
    assert (event["os"], event["os_version"]) == ("HarmonyOS", "6.0")


EXTENSION = yes("patched_details") | {"cores": 2, "memory_gb": 4, "touch_points": 1, "canvas": None, "audio": None}
SETTINGS = {
    "an extension": (LAPTOP, LAPTOP | EXTENSION),
    "one that also hides the GPU": (LAPTOP, LAPTOP | EXTENSION | {"gpu_renderer": "ANGLE (Intel, HD Graphics)"}),
    "one that the agent cannot see": (LAPTOP, LAPTOP | EXTENSION | {"patched_details": False}),
    "resistFingerprinting": (FIREFOX | {"cores": 16}, LIBREWOLF | {"cores": 4, "touch_points": 5}),
    "desktop sites": (ANDROID, ANDROID | {"user_agent": FIREFOX["user_agent"]} | engine("blink")),
    "desktop sites on an iPhone": (IPHONE, IPHONE | {"user_agent": LAPTOP["user_agent"]} | engine("webkit")),
}


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("order", [1, -1], ids=["on", "off"])
def test_a_setting_that_is_turned_on_or_off_keeps_the_token(shop, name, order):
    before, after = map(devices.honest, SETTINGS[name][::order])
    with shop.server.client(shop.site) as client:
        results = [client.identify(each, headers=devices.behind(at)) for at, each in enumerate([before, after, before])]
    assert [(each.match, each.visitor_id) for each in results[1:]] == [("token", results[0].visitor_id)] * 2


def test_a_finding_that_most_events_have_shows_in_the_doctor_and_the_dashboard(server):
    shop = Shop(server)
    results = [shop.come(patched_details=number > 9, console_watched=number < 9) for number in range(MIN_EVENTS)]
    shop.event(results[-1])
    [warning] = [line for line in shop.server.cli("doctor").splitlines() if shop.site.name in line]
    assert "67% of the last day's events" in warning and "`patched_browser`" in warning
    with httpx.Client(base_url=server.admin_url, timeout=30, follow_redirects=True) as browser:
        page = browser.post("/login", data={"key": shop.site.secret_key}).text
    assert re.findall(r"of these events have the finding <a[^>]*>(\w+)", page) == ["patched_browser"]


@pytest.mark.parametrize(
    ("signs", "is_automated"),
    [
        ("", False),
        ("no_pressure", False),
        ("pointer_jumps computed_path scripted_steps", False),
        ("instant_keys unshifted_keys keyless_text", False),
        ("jittery_path instant_keys", False),
        ("jittery_path unshifted_keys", True),
        ("computed_path no_pressure", True),
        ("no_pressure unshifted_keys", True),
        ("pointer_jumps scripted_steps keyless_text", True),
    ],
)
def test_automated_input_takes_signs_of_two_kinds_names_them_and_makes_no_bot(shop, signs, is_automated):
    unseen = {probe.name: False for probe in PROBES if probe.asked is Asked.WATCHING}
    event = shop.see(**unseen | yes(*signs.split()))
    assert codes(event) == ({"automated_input", *signs.split()} if is_automated else set())
    assert event["suspect_score"] == 6 * is_automated
    assert (event["bot"], event["tampering"]) == ("not_detected", False)


def test_a_forged_request_that_lacks_anything_is_unverified_and_clears_nothing(shop):
    whole = devices.honest(LAPTOP)
    needed = [
        "webdriver",
        "blink",
        "gecko",
        "patched_webdriver",
        "driver_globals",
        "no_pointer",
        "user_agent",
        "platform",
        "languages",
    ]
    cases = {name: whole | {name: None} for name in needed} | {
        "one probe": LAPTOP | {"webdriver": False},
        "no to everything": whole | {probe.name: False for probe in PROBES},
        "two engines": whole | yes("gecko"),
        "no signals": devices.probes(LAPTOP),
        "words for answers": whole | {probe.name: "false" for probe in PROBES},
    }
    for name, event in events_of(shop, cases).items():
        assert codes(event) == {"unverified_client"}, name
        assert not {"bot", "incognito", "privacy_settings", "developer_tools"} & set(event), name


def test_an_incomplete_request_can_still_give_itself_away(shop):
    event = shop.event(send(shop, LAPTOP | yes("webdriver")))
    assert (codes(event), event["bot"]) == ({"unverified_client", "webdriver"}, "bad")


def test_deep_probes_are_required_only_where_the_site_wants_them(shop, informed):
    deep, shallow = Shop(informed, deep_probes=True), devices.honest(LAPTOP, deep=False)
    event = shop.event(send(shop, shallow))
    assert (codes(event), event["bot"], "developer_tools" in event) == (set(), "not_detected", False)
    assert codes(send(deep, devices.honest(LAPTOP))) == set()
    event = deep.event(send(deep, shallow))
    assert (codes(event), "bot" in event) == ({"unverified_client"}, False)


@pytest.mark.parametrize(("deep_probes", "status"), [(True, 202), (False, 200)])
def test_only_a_site_with_deep_probes_asks_the_agent_for_them(informed, deep_probes, status):
    site = Shop(informed, deep_probes=deep_probes).site
    with informed.client(site) as client, httpx.Client(base_url=informed.url, trust_env=False) as http:
        body, query = client.seal(LAPTOP), {"key": site.public_key}
        first = http.post("/v1/identify", params=query | {"probes": "default"}, content=body)
        second = http.post("/v1/identify", params=query, content=client.seal(LAPTOP))
    assert (first.status_code, first.json() == {"deep_probes": True}) == (status, deep_probes)
    assert second.json()["visitor_found"] is not deep_probes  # being asked leaves nothing behind


def test_the_manual_lists_exactly_the_findings():
    listed = re.findall(r"^\| `(\w+)` \| (\d+) \| (.+) \|$", (DOCS / "risk.md").read_text(), re.MULTILINE)
    assert listed == [(finding.code, str(finding.points), finding.message) for finding in FINDINGS]


def test_the_manual_lists_exactly_the_probes():
    section = (DOCS / "agent.md").read_text().partition("## Probes")[2].partition("\n## ")[0]
    tables = ["".join(re.findall(r"^\|(.+?)\|", part, re.MULTILINE)) for part in section.split("\n### ")]
    listed = [
        (name, asked) for asked, table in zip(Asked, tables, strict=True) for name in re.findall(r"`(\w+)`", table)
    ]
    assert sorted(listed) == sorted(PROBES)
