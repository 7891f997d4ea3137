"""Browsers that 0.1.0 read otherwise than this release does, on a host of each with shared stores."""

from contextlib import ExitStack

import pytest

from harness import devices
from harness.phones import ANDROID_APPS, HIDDEN, IPHONE_APPS, android_view, iphone_view
from harness.processes import eventually
from harness.server import Tracio
from harness.stores import Redis
from harness.wire import post
from tests.identity.test_quirks import FIREFOX, MEXICAN, SWEDISH, phone
from tests.identity.test_resolver import MAC_SAFARI, edited
from tests.releases.test_upgrade import released
from tracio import ApiError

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


@pytest.fixture(scope="module")
def hosts(tmp_path_factory, clickhouse):
    folder = tmp_path_factory.mktemp("hosts")
    with ExitStack() as stack:
        redis = stack.enter_context(Redis(tmp_path_factory.mktemp("redis")))
        flags = "--redis", f"a={redis.url}", "--clickhouse", clickhouse.url(clickhouse.new_database())
        old = stack.enter_context(released(folder / "old", *flags))
        sites = old.add_site(), old.add_site()
        new = Tracio(folder / "new", *flags, workers=1)
        new.environment = {"TRACIO_SECRET_FILE": str(old.data_dir / "secret")}
        stack.enter_context(new)
        eventually(lambda: new.client(sites[1]).identify({}), tolerate=ApiError)
        yield old, new, *sites


def own(signals, number):
    """With a GPU and an address that no other test's browser has."""
    return signals | {"gpu_renderer": f"{signals['gpu_renderer']} {number}"}, devices.behind(number)


def findings(server, site, event_id):
    """But for the one that every request without probes has."""
    event = server.api(site, f"/v4/events/{event_id}")["tracio"]
    return [each["code"] for each in event["risk"] if each["code"] != "unverified_client"] + event.get("related", [])


@pytest.mark.parametrize(("number", "name"), list(enumerate(BROWSERS)))
def test_a_token_of_either_release_holds_on_the_other_with_no_finding(hosts, number, name):
    old, new, *sites = hosts
    signals, headers = own(BROWSERS[name], number)
    for site, first, other in zip(sites, (old, new), (new, old), strict=True):
        client = first.client(site)
        visitor_id = client.identify(signals, headers=headers).visitor_id
        answers = [post(host, site, client.seal(signals), headers).json for host in (other, first, other)]
        assert [(each["match"], each["visitor_id"]) for each in answers] == [("token", visitor_id)] * 3
        assert findings(new, site, answers[first is new]["event_id"]) == []


@pytest.mark.parametrize(("number", "name"), list(enumerate(BROWSERS, start=100)))
def test_its_profile_is_found_without_a_token_behind_later_visitors(hosts, number, name):
    old, new, site, _ = hosts
    signals, headers = own(BROWSERS[name], number)
    visitor_id = old.client(site).identify(signals, headers=headers).visitor_id
    for later in range(9):  # they fill the only bucket that both releases compute alike
        other, elsewhere = own(BROWSERS[name], 20 * number + later)
        old.client(site).identify(other | {"memory_gb": 2, "touch_points": 2}, headers=elsewhere)
    # The switch keeps this visit from being taken for a race with the first.
    found = new.client(site).identify(signals | {"dark_mode": not signals["dark_mode"]}, headers=headers)
    assert found.visitor_id == visitor_id
    assert findings(new, site, found.event_id) == []


def test_its_token_outlasts_a_change_of_language_but_not_a_change_of_phone(hosts):
    old, new, site, _ = hosts
    client, (signals, headers) = old.client(site), own(SWEDISH, 200)
    visitor_id = client.identify(signals, headers=headers).visitor_id
    kept = post(new, site, client.seal(own(MEXICAN, 200)[0]), headers).json
    assert (kept["match"], kept["visitor_id"], findings(new, site, kept["event_id"])) == ("token", visitor_id, [])
    other_phone, elsewhere = own(edited(SWEDISH, "CPH2609", "CPH2613"), 201)
    assert post(new, site, client.seal(other_phone), elsewhere).json["visitor_id"] != visitor_id
