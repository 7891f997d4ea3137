"""Crawlers by their published ranges, and agents by Web Bot Auth."""

import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.risk.bots import AGENT, USUAL, crawl, signed
from tests.risk.world import AGENT_JWK, BERLIN, CRAWLER, HEADERS, codes
from tracio.addresses.keys import read_directory
from tracio.addresses.signatures import SignedAgents
from tracio.base.clock import now_ms


def test_a_crawler_is_good_only_with_both_its_name_and_its_address(shop):
    results = [crawl(shop, address) for address in (CRAWLER, "2001:db8:5::1", "100.64.5.16")]
    nameless, no_data = shop.come(CRAWLER, 1), crawl(shop, CRAWLER, "Mozilla/5.0 (compatible; bingbot/2.0)")
    short, long, forged, nameless, no_data = map(shop.event, [*results, nameless, no_data])
    named = {"category": "search_engine_crawler", "provider": "Google", "name": "Googlebot", "confidence": "high"}
    for event in (short, long):
        assert (event["bot"], event["bot_type"], event["suspect_score"]) == ("good", "search_engine_crawler", 0)
        assert event["bot_info"] == {**named, "identity": "verified"}
    assert (forged["bot"], forged["bot_info"]) == ("bad", {**named, "identity": "spoofed"})
    assert {"spoofed_bot", "webdriver"} <= codes(forged)
    assert (nameless["bot"], no_data["bot"]) == ("not_detected", "bad")
    assert "bot_info" not in nameless | no_data


def test_a_signed_agent_is_good_whichever_parts_it_signs(shop):
    target = f"https://shop.example/id/v1/identify?key={shop.site.public_key}"
    wider = {'"@target-uri"': target, '"@method"': "POST", '"@path"': "/id/v1/identify"}
    first, second = signed(key_id="another"), signed()
    ways = [
        signed(),
        signed({**wider, '"user-agent"': HEADERS["User-Agent"]}),
        signed({'"@authority"': "shop.example", '"signature-agent";key="sig1"': AGENT}, agent=f"sig1={AGENT}"),
        {name: first[name].replace("sig1", "a") + ", " + second[name] for name in ("Signature", "Signature-Input")}
        | {"Signature-Agent": AGENT},
    ]
    for event in map(shop.event, [shop.come(headers=headers, webdriver=True) for headers in ways]):
        assert (event["bot"], event["bot_type"], codes(event)) == ("good", "ai_agent", set())
        assert (event["bot_info"]["name"], event["bot_info"]["identity"]) == ("agent.example", "signed")


def test_a_signature_that_does_not_hold_is_a_spoofed_bot(shop):
    ways = {
        "another key's": signed(key=Ed25519PrivateKey.from_private_bytes(bytes(32))),
        "for another site": signed({**USUAL, '"@authority"': "other.example"}) | {"Host": "other.example"},
        "for no site": signed({'"signature-agent"': AGENT}),
        "expired": signed(age_s=3600),
        "from the future": signed(age_s=-3600),
        "good for a year": signed(life_s=365 * 86_400),
        "with a changed header": signed(agent='"https://other.example"'),
        "missing": signed() | {"Signature": None},
        "not bytes": signed() | {"Signature": "sig1=(1 2)"},
    }
    results = {name: shop.come(headers=headers) for name, headers in ways.items()}
    assert {name: codes(result) for name, result in results.items()} == {name: {"spoofed_bot"} for name in ways}
    event = shop.event(results["expired"])
    assert (event["bot"], event["bot_type"], event["bot_info"]["identity"]) == ("bad", "spoofed_bot", "spoofed")


@pytest.mark.parametrize(
    "headers",
    [
        signed(key_id="unknown"),
        signed(tag="payment"),
        signed({**USUAL, '"content-digest"': "x"}),
        {"Signature-Agent": AGENT},
        {"Signature-Input": "sig1=((\xff", "Signature": "="},
        {"Signature-Input": "a" * 3000},
    ],
    ids=["unknown key", "another use", "covers what is not at hand", "a name alone", "malformed", "too long"],
)
def test_a_signature_that_cannot_be_checked_changes_nothing(shop, headers):
    assert codes(shop.come(BERLIN, headers=headers, webdriver=True)) == {"webdriver"}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ([{**AGENT_JWK, "d": "hush"}], "key 1 is a private key"),
        ([{**AGENT_JWK, "x": "short"}], "not 32 bytes"),
        ([{"kty": "RSA"}], "no Ed25519 key"),
        ("a", "not a directory of keys"),
    ],
)
def test_a_bad_directory_of_keys_is_refused(keys, cause):
    with pytest.raises(ValueError, match=cause):
        read_directory(json.dumps({"keys": keys}), "agent")


@pytest.mark.parametrize(("times", "is_good"), [({}, True), ({"exp": 5}, False), ({"nbf": 4e12}, False)])
def test_a_key_counts_only_in_its_own_time(times, is_good):
    keys, _ = read_directory(json.dumps({"keys": [AGENT_JWK | times]}), "agent")
    headers = {name.lower(): value.encode() for name, value in signed().items()}
    assert SignedAgents(keys, ["https://Shop.Example:443"])(b"/", headers, now_ms()) == ("agent", is_good)
