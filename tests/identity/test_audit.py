"""A site's own accuracy, from token visits. All devices are simulated."""

import json
import re
from array import array

import httpx
import pytest

from tests.harness import devices
from tests.harness.processes import eventually
from tests.harness.server import Tracio, run_tracio
from tests.identity.test_resolver import DAY_MS, ELSEWHERE, HOME, IPHONE, LAPTOP
from tracio._core.identity.tallies import CELLS, Tallies
from tracio.identity.estimate import estimate
from tracio.identity.replay import audit, replay
from tracio.identity.visits import VisitRecord
from tracio.identity.weights import load_weights

pytestmark = pytest.mark.slow


def recording(visits, step_ms=DAY_MS):
    return [
        VisitRecord(line, 1_790_000_000_000 + line * step_ms, ip, storage, json.dumps(signals).encode(), None, None)
        for line, (signals, ip, storage) in enumerate(visits, start=1)
    ]


def estimated(*visits, step_ms=DAY_MS):
    return estimate(audit(recording(visits, step_ms), load_weights()))


def test_the_search_sees_the_profile_as_it_was_before_the_visit():
    found = estimated((IPHONE, HOME, "a"), (IPHONE, ELSEWHERE, "a"), (IPHONE, ELSEWHERE, "a"))
    assert (found.overall.visits, found.overall.recognised.estimate) == (2, 0.5)
    assert found.overall.recognised[1:] == pytest.approx((0.0945, 0.9055), abs=1e-4)
    assert list(found.classes) == ["uniform"]


def test_a_lookalike_in_use_at_the_same_time_is_a_merge():
    visits = (IPHONE, HOME, "a"), (IPHONE, ELSEWHERE, "b"), (IPHONE, ELSEWHERE, "b"), (IPHONE, ELSEWHERE, "a")
    found = estimated(*visits)
    assert found.overall.merged.estimate == found.overall.merged_at_most == 0.5
    assert found.thresholds[0.5].merged.estimate == 0.5


def test_a_link_to_the_devices_own_earlier_id_is_no_merge():
    others = [(IPHONE, devices.address(700 + number), f"s{number}") for number in (0, 1, 1, 0)]
    found = estimated(*others, (IPHONE, HOME, "a"), (IPHONE, ELSEWHERE, "b"), (IPHONE, HOME, "b"))
    assert (found.overall.merged.estimate, found.overall.merged_at_most) == (0, pytest.approx(1 / 3))


def test_returns_within_an_hour_count_only_while_there_are_no_others():
    visits = recording([(LAPTOP, HOME, "a")] * 4, step_ms=60_000)
    sitting = estimate(audit(visits, load_weights()))
    later = estimate(audit([*visits, visits[-1]._replace(time_ms=visits[-1].time_ms + 2 * DAY_MS)], load_weights()))
    assert (sitting.overall.visits, sitting.is_from_sittings) == (3, True)
    assert (later.overall.visits, later.is_from_sittings) == (1, False)
    assert {name: rates.visits for name, rates in later.absences.items()} == {"under_an_hour": 3, "under_a_week": 1}


def test_a_token_that_does_not_decide_is_no_label():
    assert estimated((LAPTOP, HOME, "a"), (IPHONE, HOME, "a")) is None


def test_audits_change_no_answer():
    visits = recording([(devices.anyone(at % 20), devices.address(at % 7), f"s{at % 60}") for at in range(300)], 10**7)
    plain, audited = [], []
    tallies = Tallies(memoryview(array("q", [0] * CELLS)))
    replay(visits, lambda _, answer, __: plain.append(answer), load_weights())
    replay(visits, lambda _, answer, __: audited.append(answer), load_weights(), tallies=tallies)
    assert audited == plain
    assert tallies.begun(1) == 240


def test_the_command_needs_tokens_and_no_truth():
    lines = [
        json.dumps({"time": 1_790_000_000 + 86_400 * day, "ip": HOME, "storage": "a", "signals": LAPTOP}).encode()
        for day in range(3)
    ]
    found = json.loads(run_tracio("score", "-", "--from-tokens", "--json", stdin=b"\n".join(lines)).stdout)
    assert (found["visits"], found["recognised"], found["merged"]) == (2, 1, 0)
    assert found["by_class"]["pc"]["recognised_interval"] == [pytest.approx(0.342, abs=1e-3), 1]
    assert "100.0% (34.2% to 100.0%)" in run_tracio("score", "-", "--from-tokens", stdin=b"\n".join(lines)).stdout
    assert "no visit came with a token" in run_tracio("score", "-", "--from-tokens", stdin=lines[0]).stderr
    assert "takes none of" in run_tracio("score", "-", "--from-tokens", "--vpn").stderr


def test_a_server_shows_each_site_its_own_sample(start, tmp_path):
    server = start(Tracio(tmp_path / "data", "--audit-every", 3, workers=1))
    site, quiet = server.add_site("shop"), server.add_site("quiet")
    with server.client(site) as browser:
        for _ in range(4):
            browser.identify(LAPTOP)

    def page_of(signed_in):
        with httpx.Client(base_url=server.admin_url) as dashboard:
            dashboard.post("/login", data={"key": signed_in.secret_key})
            return dashboard.get("/accuracy").text

    eventually(lambda: "1 of the 50 visits" in page_of(site))
    assert "0 of the 50 visits" in page_of(quiet)
    label, metrics = re.search(r'site="\d+"', page_of(site))[0], server.metrics()
    assert metrics[f"tracio_audits_begun_total{{{label}}}"] == 1
    assert metrics[f'tracio_audits_total{{absence="under_an_hour",class="pc",count="found",{label}}}'] == 1
    assert metrics[f'tracio_accuracy_recognised{{class="all",{label},threshold="current",value="estimate"}}'] == 1
    assert 0 < metrics[f'tracio_accuracy_merged{{class="all",{label},threshold="0.9",value="high"}}'] < 1
    assert not any("shop" in name for name in metrics)
