"""Who is taken for whom. Each test is a few simulated visits through the production resolver, on an empty site."""

import itertools
import json

import pytest

from tests.harness import devices
from tracio.identity.replay import replay
from tracio.identity.visits import VisitRecord
from tracio.identity.weights import load_weights

pytestmark = pytest.mark.slow

HOME, ELSEWHERE = "100.64.1.10", "100.99.7.20"
DAY_MS = 86_400_000
LAPTOP, ANDROID, IPHONE = devices.laptop(), devices.android(), devices.iphone()


def edited(signals, old, new):
    return {**signals, "user_agent": signals["user_agent"].replace(old, new)}


FIREFOX = {**LAPTOP, "user_agent": "Mozilla/5.0 (Windows NT 10.0; rv:150.0) Gecko/20100101 Firefox/150.0"}
FIREFOX |= dict.fromkeys(["os_version", "architecture", "memory_gb"])
RESISTING = {**FIREFOX, "gpu_vendor": "Mozilla", "gpu_renderer": "Mozilla", "timezone": "UTC"}
BRAVE = {**LAPTOP, "brave": True}
SAMSUNG = edited(ANDROID, "Chrome/", "SamsungBrowser/28.0 Chrome/")
IPAD = {**edited(IPHONE, "iPhone; CPU iPhone", "iPad; CPU"), "platform": "iPad"}
IPAD_AS_MAC = {
    **edited(edited(IPAD, "iPad; CPU OS 18_6 like", "Macintosh; Intel"), "Mobile/15E148 ", ""),
    "platform": "MacIntel",
}
MAC_SAFARI = {
    **IPAD_AS_MAC,
    "touch_points": 0,
    "cores": 8,
    "screen_width": 1512,
    "screen_height": 982,
    "pixel_ratio": 2,
}
ANDROID_AS_PC = {
    **edited(edited(ANDROID, "Linux; Android 10; K", "X11; Linux x86_64"), "Mobile ", ""),
    "architecture": "x86",
}
MAC_CHROME = edited(LAPTOP, "Windows NT 10.0; Win64; x64", "Macintosh; Intel Mac OS X 10_15_7") | {"fonts": ["Menlo"]}
NOISE = {"canvas": "0123456789abcdef", "audio": "fedcba9876543210"}
OTHER_GPU = {"gpu_vendor": "Google Inc. (Intel)", "gpu_renderer": "ANGLE (Intel, UHD 620)", "canvas": "ab"}


def run(*visits, step_ms=DAY_MS, threshold=None, idle_days=90):
    """Each visit is (signals, address, storage)."""
    weights, answers = load_weights(), []
    weights.threshold = threshold or weights.threshold
    recorded = [
        VisitRecord(line, 1_790_000_000_000 + line * step_ms, ip, storage, json.dumps(signals).encode(), None, None)
        for line, (signals, ip, storage) in enumerate(visits, start=1)
    ]
    replay(recorded, lambda _, answer, __: answers.append(json.loads(answer)), weights, idle_days)
    return answers


def ids(*visits, **options):
    """The visitors as letters, in order of first appearance."""
    letters = {}
    return "".join(letters.setdefault(each["visitor_id"], chr(65 + len(letters))) for each in run(*visits, **options))


EVERYDAY_CHANGES = {
    "nothing": (LAPTOP, LAPTOP),
    "zoom": (LAPTOP, {**LAPTOP, "pixel_ratio": 1.25}),
    "zoom in Firefox": (
        {**FIREFOX, "screen_width": 1920, "screen_height": 1080},
        {**FIREFOX, "screen_width": 1536, "screen_height": 864, "pixel_ratio": 1.25},
    ),
    "another monitor": (LAPTOP, {**LAPTOP, "screen_width": 3440, "screen_height": 1440, "color_depth": 30}),
    "browser update": (LAPTOP, {**edited(LAPTOP, "150", "151"), "canvas": "ab"}),
    "system update": (LAPTOP, {**LAPTOP, "os_version": "19.0.0"}),
    "the other GPU": (LAPTOP, {**LAPTOP, **OTHER_GPU}),
    "the other GPU in Firefox": (FIREFOX, {**FIREFOX, **OTHER_GPU}),
    "a new font": (LAPTOP, {**LAPTOP, "fonts": [*LAPTOP["fonts"], "Inter"]}),
    "another language": (LAPTOP, {**LAPTOP, "languages": ["fi"]}),
    "another timezone": (LAPTOP, {**LAPTOP, "timezone": "Asia/Seoul"}),
    "dark mode": (LAPTOP, {**LAPTOP, "dark_mode": not LAPTOP["dark_mode"]}),
    "reduced motion": (LAPTOP, {**LAPTOP, "reduced_motion": True}),
    "Firefox's noise": (FIREFOX, {**FIREFOX, "canvas": "ab"}),
    "Firefox's rounding": ({**FIREFOX, "cores": 6, "touch_points": 10}, {**FIREFOX, "cores": 4, "touch_points": 5}),
    "Brave's noise": (BRAVE, {**BRAVE, **NOISE, "cores": 3, "plugins": ["Kq7 reader"]}),
    "Samsung's noise": (SAMSUNG, {**SAMSUNG, **NOISE}),
    "a private tab on an iPhone": (IPHONE, {**IPHONE, **NOISE}),
    "a private window in Safari": (MAC_SAFARI, {**MAC_SAFARI, **NOISE, "screen_width": 1203, "screen_height": 788}),
    "rotation": (ANDROID, {**ANDROID, "screen_width": 960, "screen_height": 432}),
    "an iPad's desktop site": (IPAD, IPAD_AS_MAC),
    "Android's desktop site": (ANDROID, ANDROID_AS_PC),
    **{
        f"{name} withheld": (LAPTOP, {**LAPTOP, name: None})
        for name in ("memory_gb", "gpu_renderer", "fonts", "canvas")
    },
    "model withheld": (ANDROID, {**ANDROID, "model": None, "os_version": None}),
}


@pytest.mark.parametrize(("before", "after"), EVERYDAY_CHANGES.values(), ids=EVERYDAY_CHANGES)
def test_an_everyday_change_keeps_the_id_with_or_without_the_token(before, after):
    assert ids((before, HOME, "a"), (after, HOME, "b")) == "AA"
    assert run((before, HOME, "a"), (after, ELSEWHERE, "a"))[1]["match"] == "token"


@pytest.mark.parametrize("signals", [{**LAPTOP, "fonts": ["Calibri"]}, MAC_CHROME, MAC_SAFARI, ANDROID, IPHONE])
@pytest.mark.parametrize("switch", [{"timezone": "UTC"}, {"languages": ["fi"]}, {"reduced_motion": True}])
def test_one_switch_keeps_even_a_plain_device_its_id_at_home(signals, switch):
    assert ids((signals, HOME, "a"), (signals | switch, HOME, "b")) == "AA"


@pytest.mark.parametrize("change", [{}, {"timezone": "Asia/Seoul"}])
def test_a_distinctive_laptop_is_known_on_any_network(change):
    assert ids((LAPTOP, HOME, "a"), ({**LAPTOP, **change}, ELSEWHERE, "b")) == "AA"


STRANGERS = {
    "identical iPhones": (IPHONE, IPHONE, ELSEWHERE),
    "identical Android phones": (ANDROID, ANDROID, ELSEWHERE),
    "identical iPads": (IPAD_AS_MAC, IPAD_AS_MAC, ELSEWHERE),
    "identical Macs in Safari": (MAC_SAFARI, MAC_SAFARI, ELSEWHERE),
    "two users of resistFingerprinting": (RESISTING, RESISTING, ELSEWHERE),
    "one model in two countries": (ANDROID, {**ANDROID, "timezone": "Asia/Seoul", "languages": ["ko"]}, ELSEWHERE),
    "two browsers on one machine": (LAPTOP, FIREFOX, HOME),
    "Chrome and Edge": (LAPTOP, edited(LAPTOP, "Safari/537.36", "Safari/537.36 Edg/150.0.0.0"), HOME),
    "Chrome and Brave": (LAPTOP, BRAVE, HOME),
    "two laptops in one house": (LAPTOP, {**devices.laptop(1), "timezone": LAPTOP["timezone"]}, HOME),
    "two phones in one house": (ANDROID, {**ANDROID, "model": "Pixel 8"}, HOME),
    "two sizes of iPhone in one house": (IPHONE, {**IPHONE, "screen_width": 440, "screen_height": 956}, HOME),
    "an older browser elsewhere": (LAPTOP, edited(LAPTOP, "150", "140"), ELSEWHERE),
    "no signals": ({}, {}, HOME),
}


@pytest.mark.parametrize(("first", "second", "address"), STRANGERS.values(), ids=STRANGERS)
def test_strangers_get_ids_of_their_own(first, second, address):
    assert ids((first, HOME, "a"), (second, address, "b")) == "AB"


@pytest.mark.parametrize("other", [IPHONE, ANDROID, {**LAPTOP, **OTHER_GPU, "cores": 6, "fonts": ["Calibri"]}])
def test_a_token_on_other_hardware_does_not_decide(other):
    assert ids((LAPTOP, HOME, "a"), (other, ELSEWHERE, "a")) == "AB"


def test_the_match_says_whether_the_hardware_agreed():
    answers = run((LAPTOP, HOME, "a"), (LAPTOP, HOME, "b"), ({**LAPTOP, **OTHER_GPU}, HOME, "c"), (LAPTOP, HOME, "a"))
    assert [answer["match"] for answer in answers] == ["new", "hardware", "software", "token"]


@pytest.mark.parametrize("signals", [IPHONE, ANDROID, LAPTOP])
@pytest.mark.parametrize(
    ("storages", "expected"),
    [("ababc", "AAAAB"), ("ababcd", "AAAABC"), ("abac", "AAAA"), ("abacada", "AAAAAAA"), ("abacdce", "AAAAAAA")],
)
def test_alternating_storages_are_twins_and_private_windows_are_not(signals, storages, expected):
    assert ids(*((signals, HOME, storage) for storage in storages)) == expected


def test_a_split_twin_counts_as_new_once_and_says_why():
    *_, split, later = run(*((LAPTOP, HOME, storage) for storage in "ababbb"))
    assert (split["match"], split["visitor_found"], split["split"]) == ("new", False, True)
    assert (later["match"], later["visitor_id"], "split" in later) == ("token", split["visitor_id"], False)


def test_a_crowd_is_forgotten_in_time():
    storages = "abab" + "a" * 31 + "c"
    assert set(ids(*((LAPTOP, HOME, storage) for storage in storages))) == {"A"}


def test_a_token_never_makes_an_uncertain_match_certain():
    _, matched, later = run((IPHONE, HOME, "a"), (IPHONE, HOME, "b"), (IPHONE, HOME, "b"))
    assert later["match"] == "token"
    assert later["confidence"] == matched["confidence"] < 1


def test_the_threshold_trades_splits_for_merges():
    visits = (IPHONE, HOME, "a"), (IPHONE, ELSEWHERE, "b")
    assert (ids(*visits), ids(*visits, threshold=0.001)) == ("AB", "AA")


def test_an_idle_profile_is_gone_but_its_token_restores_it():
    visits = (LAPTOP, HOME, "a"), (LAPTOP, HOME, "b"), (LAPTOP, HOME, "a")
    assert ids(*visits, step_ms=3 * DAY_MS, idle_days=2) == "ABA"


def test_a_claim_lasts_five_seconds_by_the_recorded_clock():
    assert ids(({}, HOME, "a"), ({}, HOME, "b"), ({}, HOME, "c"), step_ms=3000) == "AAB"


def test_an_ipv6_subscriber_is_its_64():
    assert (
        ids((IPHONE, "2001:db8:1:2::a", "a"), (IPHONE, "2001:db8:1:2:ffff::b", "b"), (IPHONE, "2001:db9::1", "c"))
        == "AAB"
    )


def test_a_phone_is_found_at_home_among_a_thousand_like_it():
    crowd = [(IPHONE, devices.address(number + 100), f"s{number}") for number in range(1000)]
    first, *others, last = run((IPHONE, HOME, "a"), *crowd, (IPHONE, HOME, "b"), step_ms=60_000)
    assert last["visitor_id"] == first["visitor_id"]
    assert {answer["match"] for answer in others} == {"new"}


def test_home_is_remembered_through_a_week_of_other_networks():
    away = [(IPHONE, devices.address(number + 100), "a") for number in range(7)]
    assert set(ids(*itertools.repeat((IPHONE, HOME, "a"), 3), *away, (IPHONE, HOME, "b"))) == {"A"}


@pytest.mark.parametrize("signals", [LAPTOP, FIREFOX, BRAVE, MAC_SAFARI, ANDROID, IPHONE])
def test_clearing_storage_again_and_again_never_earns_a_new_id(signals):
    assert set(ids(*((signals, HOME, f"s{number}") for number in range(30)), step_ms=600_000)) == {"A"}


def test_a_site_that_is_busy_from_its_first_minute_recognises_its_visitors():
    visits = [(devices.anyone(number), devices.address(number), None) for number in range(5000)]
    answers = [answer["visitor_id"] for answer in run(*visits, *visits[:500], step_ms=10)]
    assert answers[5000:] == answers[:500]
