"""Whole requests against a server whose Redis the tests can look into."""

import json
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import devices
from tests.harness.server import Tracio
from tests.harness.stores import Redis
from tests.harness.wire import Wire, first_contact, first_record_end, post, request
from tracio import ApiError
from tracio._core.base import limits
from tracio.envelope import to_records

SIGNALS = devices.in_full(devices.laptop())
RATE_LIMIT = 300


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as running:
        yield running


@pytest.fixture(scope="module")
def server(redis, tmp_path_factory):
    flags = ["--redis", f"a={redis.url}", "--rate-limit", RATE_LIMIT]
    with Tracio(tmp_path_factory.mktemp("server") / "data", *flags, workers=3) as running:
        yield running


def profile_of(redis, visitor_id):
    (key,) = redis.stored(f"tp:*:{visitor_id}")
    return key, redis.client.hgetall(key)


def test_a_first_visit_gets_an_id_and_a_token_and_the_next_uses_it(server, site, redis):
    client = server.client(site)
    first, second = client.identify(SIGNALS, "user-7", {"plan": "trial"}), client.identify(SIGNALS)
    assert re.fullmatch("[A-Za-z0-9]{20}", first.visitor_id)
    assert (first.match, first.visitor_found, first.last_seen_at, bool(first.token)) == ("new", False, None, True)
    assert (second.match, second.visitor_found, second.token) == ("token", True, None)
    assert second.visitor_id == first.visitor_id
    assert second.first_seen_at == second.last_seen_at == first.first_seen_at

    event = server.event(site, first.event_id)
    assert event["identification"]["visitor_id"] == first.visitor_id
    assert (event["linked_id"], event["tags"]) == ("user-7", {"plan": "trial"})
    key, _ = profile_of(redis, first.visitor_id)
    assert redis.client.object("encoding", key) == b"listpack"
    assert {redis.client.ttl(key) // 86400 for key in redis.stored()} == {90 + 90 // 8}


@pytest.mark.parametrize(("has_token", "command"), [(True, "HGETALL tp:"), (False, "MGET tb:")])
def test_redis_has_the_read_while_the_body_is_held_back(server, site, redis, has_token, command):
    client = server.client(site)
    if has_token:
        client.identify(SIGNALS)
    body = client.seal(SIGNALS)
    data, held = request(site, body), len(body) - first_record_end(body)
    keys = redis.stored()
    with Wire(server.port) as wire, redis.client.monitor() as monitor:
        wire.send(data[:-held])
        deadline = time.monotonic() + 5
        while not monitor.next_command()["command"].startswith(command):  # the host's own tasks keep it going
            assert time.monotonic() < deadline
        assert redis.stored() == keys
        assert wire.send(data[-held:]).read().status == 200


def test_a_settled_token_visit_is_one_read_and_one_write(server, site, redis):
    client = server.client(site)
    for _ in range(6):  # the last of them merges the receipts
        client.identify(SIGNALS)
    with redis.client.monitor() as monitor:
        client.identify(SIGNALS)
        redis.client.echo("end")
        commands = list(iter(lambda: monitor.next_command()["command"], "ECHO end"))
    assert [command.split()[0] for command in commands if re.match(r"\w+ t[pbcr]:", command)] == ["HGETALL", "HSET"]


@pytest.mark.parametrize("signals", [devices.iphone(), SIGNALS], ids=["iphone", "laptop"])
def test_twenty_simultaneous_first_visits_are_one_visitor(server, site, signals):
    requests = [request(site, server.client(site).seal(signals), devices.behind(1)) for _ in range(20)]
    wires = [Wire(server.port).send(data[:-1]) for data in requests]
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda wire, data: wire.send(data[-1:]).read().json, wires, requests))
    assert len({answer["visitor_id"] for answer in answers}) == 1
    assert [answer["match"] for answer in answers].count("new") == 1


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def test_a_tampered_envelope_is_refused_and_stores_nothing(server, site, redis):
    header, *records = first_contact(server, site, to_records(devices.laptop()))
    whole = b"".join([header, *records])
    bodies = [
        *(whole[:size] for size in range(0, len(whole), 37)),
        *(flipped(whole, at) for at in [*range(40), *range(40, len(whole), 29)]),
        header + records[0] + records[1],
        header + records[0] + records[2],
        header + records[1] + records[0] + records[2],
        whole + b"\0",
        header[:30] + b"\1\0\0" + records[0],  # the point at infinity
        header + first_contact(server, site, [b"{}"])[1],
    ]
    keys, before = redis.stored("t[pbcr]:*"), server.metrics()
    refusals = Counter()
    for number, body in enumerate(bodies):
        refusals[post(server, site, body, devices.behind(number)).refusal] += 1
    assert refusals == {(400, "envelope_invalid"): len(bodies) - 4, (409, "key_unknown"): 4}  # the key ID's bytes
    assert redis.stored("t[pbcr]:*") <= keys
    outcomes = {name: value - before[name] for name, value in server.metrics().items() if "requests_total" in name}
    assert +Counter(outcomes) == {'tracio_requests_total{outcome="bad_request"}': len(bodies)}
    assert post(server, site, whole).json["match"] == "new"
    assert redis.stored("t[pbcr]:*") - keys  # so the check above could have failed


@pytest.mark.parametrize(
    ("records", "refusal"),
    [
        ([b"{}", b'{"fonts": ['], (400, "signal_invalid")),
        ([b"{}", b"{,}"], (400, "json_invalid")),
        ([b"[]"], (400, "json_invalid")),
        ([b'{"cores": "8"}'], (400, "signal_invalid")),
        ([b"{}", b'{"tags": []}'], (400, "signal_invalid")),
        ([b"{}"] * (limits.MAX_RECORDS + 1), (413, "payload_too_large")),
        ([b"{}", b" " * limits.MAX_RECORD_BYTES], (413, "payload_too_large")),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_bad_records_are_refused_and_store_nothing(server, site, redis, records, refusal):
    keys = redis.stored()
    assert post(server, site, b"".join(first_contact(server, site, records))).refusal == refusal
    assert redis.stored() == keys


def test_a_token_or_envelope_of_one_site_is_useless_on_another(server, site):
    other, client = server.add_site(), server.client(site)
    assert post(server, other, client.seal(SIGNALS)).refusal == (400, "envelope_invalid")
    visitor_id = client.identify(SIGNALS).visitor_id
    assert post(server, other, client.seal(SIGNALS)).refusal == (401, "token_invalid")
    assert server.client(other).identify(SIGNALS).visitor_id != visitor_id


@pytest.mark.parametrize("later_visits", [0, 2, 10])
@pytest.mark.parametrize("has_token", [True, False])
def test_a_request_sent_again_is_marked_and_changes_no_profile(server, site, redis, has_token, later_visits):
    client = server.client(site)
    if has_token:
        client.identify(SIGNALS)
    body = client.seal(SIGNALS)
    original = post(server, site, body).json
    for _ in range(later_visits):
        client.identify(SIGNALS)
    assert server.event(site, original["event_id"])["replayed"] is False
    before, keys = profile_of(redis, original["visitor_id"]), redis.stored()

    copy = post(server, site, body, devices.behind(99)).json
    assert (copy["visitor_id"], "token" in copy) == (original["visitor_id"], False)
    assert server.event(site, copy["event_id"])["replayed"] is True
    assert (profile_of(redis, original["visitor_id"]), redis.stored()) == (before, keys)


@pytest.mark.parametrize("has_token", [True, False])
def test_a_copy_that_arrives_with_its_original_is_marked(server, site, has_token):
    client = server.client(site)
    if has_token:
        client.identify(SIGNALS)
    with Wire(server.port) as wire:
        wire.send(request(site, client.seal(SIGNALS)) * 2)
        events = [server.event(site, wire.read().json["event_id"]) for _ in range(2)]
    assert [event["replayed"] for event in events] == [False, True]


def test_requests_that_overtake_each_other_are_not_replays(server, site):
    client = server.client(site)
    client.identify(SIGNALS)
    answers = [post(server, site, body).json for body in reversed([client.seal(SIGNALS) for _ in range(3)])]
    assert not any(server.event(site, answer["event_id"])["replayed"] for answer in answers)


def test_an_event_says_why_its_visit_was_matched(server, site):
    first = server.client(site).identify(SIGNALS, headers=devices.behind(2))
    second = server.client(site).identify({**SIGNALS, "timezone": "Asia/Seoul"}, headers=devices.behind(2))
    assert (second.visitor_id, second.match) == (first.visitor_id, "hardware")
    why = server.event(site, second.event_id)["tracio"]
    assert why["changed"] == ["timezone"]
    assert {"fonts", "gpu_renderer"} <= set(why["agreed"])
    assert why["weights"]["timezone.changed"] < 0 < why["weights"]["network.same_address"]
    assert 1 / (1 + 2.718281828 ** -sum(why["weights"].values())) == pytest.approx(second.confidence, abs=0.01)


def test_visits_without_a_token_are_limited_per_subscriber(server, site):
    holder, flooder = server.client(site), server.client(site)
    holder.identify(SIGNALS, headers={"X-Forwarded-For": "2001:db8:0:1::1"})
    answers = [
        post(server, site, flooder.seal({}), {"X-Forwarded-For": f"2001:db8:0:1::{number:x}"})
        for number in range(2 * RATE_LIMIT)
    ]
    assert {answer.status for answer in answers[: RATE_LIMIT - 1]} == {200}
    refused = next(answer for answer in answers if answer.status != 200)
    assert (refused.refusal, refused.headers["Retry-After"]) == ((429, "too_many_requests"), "1")
    assert holder.identify(SIGNALS, headers={"X-Forwarded-For": "2001:db8:0:1::1"}).match == "token"
    assert post(server, site, flooder.seal({}), {"X-Forwarded-For": "2001:db8:0:2::1"}).status == 200


def test_old_tokens_and_cached_keys_outlive_a_rotation_but_not_a_revocation(server, site):
    def key_id():
        return json.loads(Wire(server.port).send(b"GET /v1/keys HTTP/1.1\r\n\r\n").read().body)["key_id"]

    def rotate(*flags):
        before = key_id()
        server.cli("keys", "rotate", *flags)
        assert key_id() != before

    holder, cached = server.client(site), server.client(site)
    visitor_id, _ = holder.identify(SIGNALS).visitor_id, cached.seal(SIGNALS)
    rotate()
    assert post(server, site, cached.seal(devices.laptop(1))).status == 200
    renewed = holder.identify(SIGNALS)
    assert (renewed.visitor_id, renewed.match, bool(renewed.token)) == (visitor_id, "token", True)
    rotate("--revoke")
    assert post(server, site, holder.seal(SIGNALS)).refusal == (401, "token_invalid")
    assert post(server, site, cached.seal(SIGNALS)).refusal == (409, "key_unknown")
    assert holder.identify(SIGNALS).visitor_id == visitor_id


def test_the_client_raises_what_the_server_refuses(server, site):
    with pytest.raises(ApiError, match="cores must be a number") as raised:
        server.client(site).identify({"cores": "many"})
    assert (raised.value.status, raised.value.code) == (400, "signal_invalid")


def test_a_tombstone_voids_a_claim_before_any_host_has_read_the_erasure_log(server, site, redis):
    erased = server.client(site).identify(SIGNALS).visitor_id
    redis.client.hset(profile_of(redis, erased)[0], "x", 1)
    assert server.client(site).identify(SIGNALS).visitor_id != erased


def test_a_probe_is_stored_on_the_event_and_changes_no_hash(server, site, redis):
    client = server.client(site)
    plain = client.identify(SIGNALS)
    hashes = {name: value for name, value in profile_of(redis, plain.visitor_id)[1].items() if name in b"hseb"}
    assert (len(hashes), "probes" in server.event(site, plain.event_id)["tracio"]) == (4, False)
    for answer, stored in [(True, {"webdriver": True}), (False, {"webdriver": False}), ("yes", None), (None, None)]:
        result = client.identify({**SIGNALS, "webdriver": answer})
        assert server.event(site, result.event_id)["tracio"].get("probes") == stored
        assert profile_of(redis, plain.visitor_id)[1].items() >= hashes.items()
