"""The score, and all that reads it: searches, Fingerprint's SDKs, rollups, metrics and the dashboard."""

import json
import re
import subprocess
from pathlib import Path

import fingerprint_server_sdk as sdk
import httpx
import pytest

from tests.harness.processes import eventually, program
from tests.harness.server import Tracio
from tests.processes.admin.backend import ids
from tests.risk.bots import crawl, signed
from tests.risk.world import BERLIN, BERLIN_V6, CRAWLER, LISTED, ODD, PUBLIC_URL, TOKYO, Shop, codes, install
from tracio._core.risk.table import POSITIONS

NODE = Path(__file__).parents[1] / "node"


class Cast:
    """One visit of each sort, on a site of their own."""

    def __init__(self, server):
        self.shop = shop = Shop(server)
        self.visits = {
            "honest": shop.come(BERLIN_V6, 1),
            "tor": shop.come(LISTED["tor"][0], 2, webdriver=True, platform="Linux x86_64"),
            "vpn": shop.come(LISTED["vpn"][0], 3, gpu_renderer="VirtualBox Graphics Adapter"),
            "cloud": shop.come(TOKYO, 4),
            "crawler": crawl(shop, CRAWLER),
            "agent": shop.come(BERLIN, 5, signed()),
            "forger": shop.come(ODD, 6, signed(age_s=9999)),
        }
        self.events = {name: shop.event(result) for name, result in self.visits.items()}

    def names(self, event_ids):
        return " ".join(name for name, result in self.visits.items() if result.event_id in event_ids)


@pytest.fixture(scope="module")
def cast(informed):
    return Cast(informed)


@pytest.fixture(scope="module", params=[pytest.param("embedded", marks=pytest.mark.extended), "server"])
def any_cast(request, tmp_path_factory, files):
    if request.param == "server":
        yield request.getfixturevalue("cast")
        return
    install(data_dir := tmp_path_factory.mktemp("cast") / "data", files)
    with Tracio(data_dir, "--public-url", PUBLIC_URL, workers=1) as server:
        yield Cast(server)


def api_of(shop):
    return sdk.FingerprintApi(sdk.Configuration(api_key=shop.site.secret_key, host=f"{shop.server.admin_url}/v4"))


def page_of(shop, path):
    with httpx.Client(base_url=shop.server.admin_url, timeout=30) as browser:
        browser.post("/login", data={"key": shop.site.secret_key})
        return browser.get(path).raise_for_status().text


def test_the_score_is_the_sum_of_the_findings_with_the_heaviest_first(cast):
    event = cast.events["tor"]
    listed = [(finding["code"], finding["points"]) for finding in event["tracio"]["risk"]]
    assert listed == [("tor_exit", 14), ("platform_mismatch", 8), ("webdriver", 7)]
    assert event["suspect_score"] == cast.visits["tor"].suspect_score == 29


def test_a_site_changes_points_for_its_new_events_alone_and_hides_them_from_browsers(informed):
    shop, other = Shop(informed, show_risk=False), Shop(informed)
    before = shop.come(TOKYO, webdriver=True)
    assert (before.suspect_score, before.risk) == (None, None)
    informed.cli("site", "set", shop.site.name, "--points", "webdriver=0,datacenter=1000", "--show-risk")
    after = eventually(lambda: (result := shop.come(TOKYO, webdriver=True)).risk and result)
    assert (shop.event(before)["suspect_score"], other.come(TOKYO, webdriver=True).suspect_score) == (14, 14)
    event = shop.event(after)
    assert (event["suspect_score"], event["bot"], "webdriver" in codes(event)) == (1003, "bad", True)


def test_each_filter_finds_its_events(any_cast):
    api, honest = api_of(any_cast.shop), any_cast.visits["honest"]
    for query, expected in (
        ({"bot": "all"}, "tor crawler agent forger"),
        ({"bot": "good"}, "crawler agent"),
        ({"bot": "bad"}, "tor forger"),
        ({"bot": "none"}, "honest vpn cloud"),
        ({"bot_info": "all"}, "crawler agent forger"),
        ({"bot_info": "none"}, "honest tor vpn cloud"),
        ({"bot_info_identity": ["verified", "spoofed"]}, "crawler forger"),
        ({"bot_info_category": ["ai_agent"], "bot_info_confidence": ["high"]}, "agent forger"),
        ({"bot_info_confidence": ["low"]}, ""),
        ({"bot_info_provider": ["Google", "'\\"], "bot_info_name": ["Googlebot"]}, "crawler"),
        ({"tampering": True}, "tor"),
        ({"tampering": False}, "honest vpn cloud forger"),
        ({"virtual_machine": True}, "vpn"),
        ({"vpn": True}, "vpn"),
        ({"vpn": False, "tor_node": False, "bot": "none"}, "honest cloud"),
        ({"tor_node": True}, "tor"),
        ({"tor_node": False, "visitor_id": honest.visitor_id}, "honest"),
        ({"incognito": True}, ""),
        ({"asn": "4200000000"}, "cloud"),
        ({"asn": str(2**32 + 64500)}, ""),
        ({"min_suspect_score": 7}, "tor vpn"),
        ({"min_suspect_score": 6.5}, "tor vpn cloud forger"),
        ({"min_suspect_score": 0, "ip_address": "100.64.0.0/16"}, "tor vpn"),
    ):
        assert any_cast.names([event.event_id for event in api.search_events(**query).events]) == expected, query
    for query in ({"country": "jp"}, {"finding": "datacenter"}, {"asn": "AS4200000000"}):
        assert any_cast.shop.found(**query) == ids(any_cast.visits["cloud"])


@pytest.mark.parametrize(
    "query", ["bot=ugly", "vpn=maybe", "asn=1'", "country=DEU", "finding=x", "min_suspect_score=nan"]
)
def test_a_bad_filter_is_named(cast, query):
    name, value = query.split("=")
    refusal = cast.shop.refusal("/v4/events", **{name: value})
    assert (refusal.status, name in refusal.message) == (400, True)


def test_fingerprints_python_sdk_parses_every_field(cast):
    for event in cast.events.values():
        parsed = json.loads(api_of(cast.shop).get_event(event["event_id"]).to_json())
        assert parsed == {name: value for name, value in event.items() if name != "tracio"}


def test_every_field_has_the_type_that_fingerprints_node_sdk_declares(cast, tmp_path):
    """It checks nothing at run time, so what it fetches goes through the compiler, which refuses unknown names too."""
    script = Path(__file__).with_name("fetch_events.mjs")
    (tmp_path / "node_modules").symlink_to(NODE / "node_modules")
    command = [program("node"), "--input-type=module", "-", cast.shop.server.admin_url, cast.shop.site.secret_key]
    events = json.loads(subprocess.check_output(command, input=script.read_bytes(), cwd=tmp_path))
    assert [event.pop("tracio")["risk"] for event in events] == [
        each["tracio"]["risk"] for each in cast.events.values()
    ]
    source = f'const events: import("@fingerprint/node-sdk").Event[] = {json.dumps(events, indent=1)};'
    (tmp_path / "events.mts").write_text(source)
    options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--lib", "es2022", "events.mts"]
    done = subprocess.run([NODE / "node_modules/.bin/tsc", *options], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_overview_counts_findings_and_countries_from_the_rollup(any_cast):
    page = page_of(any_cast.shop, "/")
    for name, count in {"DE": 6, "JP": 1, "tor_exit": 1, "spoofed_bot": 1, "timezone_mismatch": 1}.items():
        assert re.search(f">{name}</a> <small>[^<]*</small></td><td>{count}</td>", page)
    assert "relay" not in page


def test_metrics_count_each_finding(shop):
    before = shop.server.metrics()
    shop.come(LISTED["relay"][0], webdriver=True)
    shop.come(LISTED["relay"][1])

    def counted():
        after = shop.server.metrics()
        names = {code: f'tracio_findings_total{{code="{code}"}}' for code in POSITIONS}
        return {code: after[name] - before[name] for code, name in names.items() if after[name] != before[name]}

    eventually(lambda: counted() == {"relay": 2, "webdriver": 1})


def test_the_events_page_shows_the_findings_the_place_and_whom_it_credits(cast):
    tor, honest, forger = (
        page_of(cast.shop, f"/events/{cast.visits[name].event_id}") for name in ("tor", "honest", "forger")
    )
    for text in ("score 29", "+14", "exit of the Tor network", "Berlin, Land of DE", "AS64500 Home Net"):
        assert text in tor
    assert '<a href="https://db-ip.com">IP Geolocation by DB-IP' in tor
    assert "Nothing suspicious" in honest
    assert "Calls itself agent.example" in forger
    assert (forger.count("&lt;img src=x"), forger.count("<img src=x")) == (2, 0)
