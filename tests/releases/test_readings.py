"""Browsers that 0.1.0 read otherwise than this release does, enrolled there and met again after the upgrade."""

import pytest

from tests.harness import devices
from tests.harness.phones import ANDROID_APPS, HIDDEN, IPHONE_APPS, android_view, iphone_view
from tests.harness.wire import post
from tests.identity.test_quirks import FIREFOX, MEXICAN, SWEDISH, phone
from tests.identity.test_resolver import MAC_SAFARI, edited
from tests.releases.test_upgrade import released, upgrade

pytestmark = pytest.mark.extended

BROWSERS = {
    "a locale": SWEDISH,
    "a locale and no build": android_view("Linux; U; Android 13; de_DE; LM-G820"),
    "wv": android_view("Linux; Android 13; RMX3710; wv"),
    "a hidden model": android_view(HIDDEN),
    "a model from an app": android_view(HIDDEN, ANDROID_APPS[0].format("V2318")),
    "a model with brackets": android_view("Linux; Android 11; moto g(8) power Build/RPES31; wv"),
    "Huawei's services": android_view("Linux; Android 12; HarmonyOS; NOH-NX9; HMSCore 6.15.0.302"),
    "an iPhone in an app": iphone_view(IPHONE_APPS[0].format("iPhone14,7")),
    "a foldable": phone("SM-F946B", 344, 882),
    "random cores": MAC_SAFARI | {"cores": 29},
    "Firefox": FIREFOX,
}


def own(signals, number):
    """With a GPU and an address that no other test's browser has."""
    return signals | {"gpu_renderer": f"{signals['gpu_renderer']} {number}"}, devices.behind(number)


def findings(server, site, event_id):
    """But for the one that every request without probes has."""
    event = server.api(site, f"/v4/events/{event_id}")["tracio"]
    return [each["code"] for each in event["risk"] if each["code"] != "unverified_client"] + event.get("related", [])


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The server, its site, and by number each browser with its visitor ID and a request that 0.1.0 answered."""
    browsers = {}
    with released(tmp_path_factory.mktemp("readings") / "data") as server:
        site = server.add_site()
        for number, each in [*enumerate(BROWSERS.values()), *enumerate(BROWSERS.values(), 100), (200, SWEDISH)]:
            client, (signals, headers) = server.client(site), own(each, number)
            visitor_id = client.identify(signals, headers=headers).visitor_id
            post(server, site, captured := client.seal(signals), headers)
            browsers[number] = client, visitor_id, captured
        for number, each in enumerate(BROWSERS.values(), 100):
            for later in range(9):  # they fill the only bucket that both releases compute alike
                other, elsewhere = own(each, 20 * number + later)
                server.client(site).identify(other | {"memory_gb": 2, "touch_points": 2}, headers=elsewhere)
    with upgrade(server):
        yield server, site, browsers


@pytest.mark.parametrize(("number", "name"), list(enumerate(BROWSERS)))
def test_its_token_holds_with_no_finding_and_its_request_stays_a_replay(upgraded, number, name):
    server, site, browsers = upgraded
    (client, visitor_id, captured), (signals, headers) = browsers[number], own(BROWSERS[name], number)
    answers = [post(server, site, body, headers).json for body in (captured, client.seal(signals), captured)]
    assert [(each["match"], each["visitor_id"]) for each in answers] == [("token", visitor_id)] * 3
    assert [server.event(site, each["event_id"])["replayed"] for each in answers] == [True, False, True]
    assert findings(server, site, answers[1]["event_id"]) == []


@pytest.mark.parametrize(("number", "name"), list(enumerate(BROWSERS, start=100)))
def test_its_profile_is_found_without_a_token_behind_later_visitors(upgraded, number, name):
    server, site, browsers = upgraded
    signals, headers = own(BROWSERS[name], number)
    # The switch keeps this visit from being taken for a race with the first.
    found = server.client(site).identify(signals | {"dark_mode": not signals["dark_mode"]}, headers=headers)
    assert found.visitor_id == browsers[number][1]
    assert findings(server, site, found.event_id) == []


def test_its_token_outlasts_a_change_of_language_but_not_a_change_of_phone(upgraded):
    server, site, browsers = upgraded
    client, visitor_id, _ = browsers[200]
    signals, headers = own(MEXICAN, 200)
    kept = post(server, site, client.seal(signals), headers).json
    assert (kept["match"], kept["visitor_id"], findings(server, site, kept["event_id"])) == ("token", visitor_id, [])
    other_phone, elsewhere = own(edited(SWEDISH, "CPH2609", "CPH2613"), 201)
    assert post(server, site, client.seal(other_phone), elsewhere).json["visitor_id"] != visitor_id
