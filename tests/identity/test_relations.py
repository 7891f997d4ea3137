"""Who is related to whom, and which storage leaves its visitor. Simulated visits, as in test_resolver.py."""

import pytest

from tests.harness import devices
from tests.identity.test_resolver import (
    ANDROID,
    BRAVE,
    DAY_MS,
    ELSEWHERE,
    EVERYDAY_CHANGES,
    FIREFOX,
    HOME,
    IPHONE,
    LAPTOP,
    OTHER_GPU,
    RESISTING,
    edited,
    ids,
    run,
)

pytestmark = pytest.mark.slow

EDGE = edited(LAPTOP, "Safari/537.36", "Safari/537.36 Edg/150.0.0.0")
MONITOR = {"screen_width": 3440, "screen_height": 1440, "color_depth": 30}
OTHER_FONTS = {"fonts": devices.laptop(1)["fonts"]}


def related(answer, reason):
    return {each["visitor_id"] for each in answer["related"] if each["reason"] == reason}


def findings(answer):
    return {finding["code"] for finding in answer["risk"]} & {"twin_run", "copied_token"}


def at_home(signals, storages):
    return [(signals, HOME, storage) for storage in storages]


@pytest.mark.parametrize("signals", [LAPTOP, ANDROID, IPHONE])
@pytest.mark.parametrize("step_ms", [60_000, DAY_MS])
def test_no_number_of_cleared_visits_after_playing_twins_gives_a_clean_id(signals, step_ms):
    answers = run(*at_home(signals, [*"abab", *(f"s{number}" for number in range(50))]), step_ms=step_ms)
    first = answers[0]["visitor_id"]
    assert all(first in {each["visitor_id"], *related(each, "twin")} for each in answers[4:])
    assert [findings(each) for each in answers[4:8]] == [set(), set(), {"twin_run"}, {"twin_run"}]


def test_a_twin_is_named_on_both_sides_for_good_and_a_run_shows_for_a_week():
    answers = run(*at_home(LAPTOP, "ababcde" + "e" * 7 + "a"))
    first, last_twin = answers[0]["visitor_id"], answers[6]["visitor_id"]
    assert (findings(answers[7]), findings(answers[-2]), findings(answers[-1])) == ({"twin_run"}, set(), set())
    assert first in related(answers[-2], "twin")
    assert last_twin in related(answers[-1], "twin")


@pytest.mark.parametrize(
    ("storages", "expected"),
    [("abababab", "AAAAABAB"), ("ababbaab", "AAAABAAB"), ("xabababab", "AAAAAABAB"), ("abcbaab", "AAAAAAB")],
)
def test_the_later_of_two_known_twins_gets_an_id_of_its_own(storages, expected):
    assert ids(*at_home(LAPTOP, storages)) == expected


def test_a_storage_that_leaves_stays_related_to_the_visitor_and_its_other_browser():
    firefox, *_, left, stayed = run((FIREFOX, HOME, "f"), *at_home(LAPTOP, "ababba"))
    assert (related(left, "twin"), related(stayed, "twin")) == ({stayed["visitor_id"]}, {left["visitor_id"]})
    assert related(left, "same_machine") == {firefox["visitor_id"]}


OTHER_MACHINES = {
    "a phone": (IPHONE, HOME),
    "another GPU and processor": ({**LAPTOP, **OTHER_GPU, "cores": 6}, HOME),
    "another GPU, fonts and screen, elsewhere": ({**LAPTOP, **OTHER_GPU, **OTHER_FONTS, **MONITOR}, ELSEWHERE),
    "another GPU and fonts, elsewhere": ({**LAPTOP, **OTHER_GPU, **OTHER_FONTS}, ELSEWHERE),
    "another GPU, fonts and screen, in the house": ({**LAPTOP, **OTHER_GPU, **OTHER_FONTS, **MONITOR}, HOME),
    "the same GPU": ({**LAPTOP, "cores": 6, **OTHER_FONTS, "timezone": "Asia/Seoul"}, ELSEWHERE),
    "another GPU and screen, in another country": (
        {**LAPTOP, **OTHER_GPU, **MONITOR, "timezone": "Asia/Seoul", "languages": ["ko"]},
        ELSEWHERE,
    ),
    "older software": ({**edited(LAPTOP, "150", "140"), "os_version": "10.0.0", **OTHER_GPU}, HOME),
}


@pytest.mark.parametrize(("other", "address"), OTHER_MACHINES.values(), ids=OTHER_MACHINES)
def test_a_copied_token_shows_on_the_machine_that_brings_it(other, address):
    owner, _, taker, again, later = run(*at_home(LAPTOP, "ab"), *[(other, address, "b")] * 2, (LAPTOP, HOME, "a"))
    for answer in (taker, again):
        assert (related(answer, "copied_token"), findings(answer)) == ({owner["visitor_id"]}, {"copied_token"})
    assert (related(later, "copied_token"), findings(later)) == ({taker["visitor_id"]}, set())


HONEST_CHANGES = {
    **EVERYDAY_CHANGES,
    "docked abroad after updates": (
        LAPTOP,
        {**edited(LAPTOP, "150", "153"), **OTHER_GPU, **MONITOR, "audio": "ab", "os_version": "19.0.0"}
        | {"timezone": "Asia/Seoul", "memory_gb": 64, "fonts": [*LAPTOP["fonts"], "Inter"]},
    ),
    "an office suite and a monitor": (LAPTOP, {**LAPTOP, **OTHER_FONTS, **MONITOR}),
}


@pytest.mark.parametrize(("before", "after"), HONEST_CHANGES.values(), ids=HONEST_CHANGES)
def test_an_honest_change_is_no_copied_token(before, after):
    for answer in run((before, HOME, "a"), (after, ELSEWHERE, "a"), (after, HOME, "a"))[1:]:
        assert (answer["match"], answer["related"], findings(answer)) == ("token", [], set())


@pytest.mark.parametrize(
    "other",
    [
        EDGE,
        BRAVE,
        {**FIREFOX, "gpu_renderer": "ANGLE (AMD, Radeon R9 200 Series Direct3D11 vs_5_0 ps_5_0), or similar"},
        {**FIREFOX, "cores": 8 if LAPTOP["cores"] >= 8 else 4},
    ],
)
def test_another_browser_of_the_machine_is_another_visitor_and_related_both_ways(other):
    first, second, again = run((LAPTOP, HOME, "a"), (other, HOME, "b"), (LAPTOP, HOME, "a"))
    assert second["related"] == [{"visitor_id": first["visitor_id"], "reason": "same_machine"}]
    assert again["related"] == [{"visitor_id": second["visitor_id"], "reason": "same_machine"}]


def on_linux(signals, *fonts):
    user_agent = signals["user_agent"].replace("; Win64; x64", "").replace("Windows NT 10.0", "X11; Linux x86_64")
    return signals | {"user_agent": user_agent, "platform": "Linux x86_64", "fonts": ["DejaVu Sans", *fonts]}


@pytest.mark.parametrize(
    ("other", "is_related"),
    [
        (on_linux(FIREFOX, "SimHei", "Bookman Old Style"), True),
        (on_linux(FIREFOX, "Arial Narrow", "Bookman Old Style", "Calibri"), True),
        (on_linux(FIREFOX, "SimHei", "Ubuntu"), False),
        (on_linux(EDGE, "SimHei", "Bookman Old Style"), False),
    ],
)
def test_engines_on_linux_may_differ_in_substituted_fonts_alone(other, is_related):
    _, second = run((on_linux(LAPTOP, "SimHei"), HOME, "a"), (other, HOME, "b"))
    assert bool(related(second, "same_machine")) == is_related


def test_a_machine_is_known_at_an_address_that_it_reached_with_its_token():
    first, _, second = run((LAPTOP, HOME, "a"), (LAPTOP, ELSEWHERE, "a"), (FIREFOX, ELSEWHERE, "b"))
    assert related(second, "same_machine") == {first["visitor_id"]}


UNRELATED = {
    "another address": [(LAPTOP, HOME), (FIREFOX, "100.64.1.11")],
    "another screen": [(LAPTOP, HOME), (FIREFOX | MONITOR, HOME)],
    "other fonts": [(LAPTOP, HOME), (FIREFOX | OTHER_FONTS, HOME)],
    "another maker's GPU": [(LAPTOP, HOME), (FIREFOX | OTHER_GPU, HOME)],
    "another GPU of the maker": [(LAPTOP, HOME), (EDGE | {"gpu_renderer": "ANGLE (AMD, AMD Radeon Vega 8)"}, HOME)],
    "another processor": [(LAPTOP, HOME), (FIREFOX | {"cores": 6}, HOME)],
    "unknown fonts": [(LAPTOP | {"fonts": None}, HOME), (FIREFOX | {"fonts": None}, HOME)],
    "a hidden GPU": [(LAPTOP | {"timezone": "UTC"}, HOME), (RESISTING, HOME)],
    "phones": [(ANDROID, HOME), (edited(ANDROID, "Chrome/", "SamsungBrowser/28.0 Chrome/"), HOME)],
    "a busy address": [*((devices.laptop(number), HOME) for number in reversed(range(20))), (FIREFOX, HOME)],
}


@pytest.mark.parametrize("visits", UNRELATED.values(), ids=UNRELATED)
def test_any_doubt_means_no_same_machine(visits):
    answers = run(*((signals, address, f"s{number}") for number, (signals, address) in enumerate(visits)))
    assert not related(answers[-1], "same_machine")


def test_identical_machines_at_one_address_leave_another_browser_unrelated():
    assert not run(*at_home(LAPTOP, "ababc"), (FIREFOX, HOME, "f"))[-1]["related"]


def test_a_near_miss_names_its_candidate_and_a_stranger_names_nobody():
    first, missed, again, known = run(*at_home(IPHONE, "abba"), threshold=0.9999)
    assert missed["related"] == again["related"] == [{"visitor_id": first["visitor_id"], "reason": "candidate"}]
    assert known["related"] == run((IPHONE, HOME, "a"), (IPHONE, ELSEWHERE, "b"))[1]["related"] == []
