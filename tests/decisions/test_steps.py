"""The steps of a decision, on one host."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from jsonschema import Draft202012Validator

from tests.decisions.deciding import HTTP, ONE_TRIAL, Decider, codes, outcome, rule
from tests.harness import devices
from tests.harness.processes import eventually
from tests.processes.admin.backend import HOSTILE
from tracio._core.decisions.uses import MAX_MARKS


def at_once(work, items):
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(work, items))


def test_an_allowed_event_pairs_its_visitor_and_account_and_is_then_used(backend):
    visit = backend.visit(linked_id="claimed")
    answer = backend.decide(visit, linked_id=HOSTILE, action="signup")
    Draft202012Validator({**backend.call("/openapi.json"), "$ref": "#/components/schemas/Answer"}).validate(answer)
    brief = answer.pop("event")
    assert answer == {
        "decision": "allow",
        "reasons": [],
        "shadow": [],
        "first_use": True,
        "visitor": {"id": visit.visitor_id, "accounts": 1, "related_accounts": 1},
        "account": {"new_device": True, "devices": 1, "familiar": False, "known": False},
        "action": "signup",
        "linked_id": HOSTILE,
    }
    event = backend.event(visit)
    assert {"timestamp", "ip_address", "identification", "replayed", "suspect_score", "linked_id"} < brief.keys()
    assert brief["tracio"].items() <= event["tracio"].items() and "risk" in brief["tracio"]
    assert brief | {"tracio": event["tracio"]} == {name: event[name] for name in brief}
    assert (event["tracio"]["linked_id_source"], event["tracio"]["decision"]["decision"]) == ("backend", "allow")

    again = backend.decide(visit, linked_id="other")
    assert (outcome(again), again["first_use"], again["retry"]) == (("block", "already_used"), False, True)
    assert backend.sign_up(0, HOSTILE)["account"] == {
        "new_device": False,
        "devices": 1,
        "familiar": True,
        "known": True,
    }
    assert backend.sign_up(1, HOSTILE)["account"] == {
        "new_device": True,
        "devices": 2,
        "familiar": False,
        "known": True,
    }
    anonymous = backend.decide(backend.visit())
    assert (anonymous["account"], anonymous["visitor"]["accounts"]) == (None, 1)


def test_only_an_allow_that_confirms_makes_a_pair(backend):
    backend.set_rules(rule("doubt", "account.id == 'doubted'", "review") + rule("no", "account.id == 'banned'"))
    backend.decide(backend.visit(linked_id="claimed"))
    assert "linked_id" not in backend.sign_up(0, "unchecked", confirm=False)["event"]
    assert outcome(backend.sign_up(0, "doubted")) == ("review", "doubt")
    assert outcome(backend.sign_up(0, "banned")) == ("block", "no")
    assert backend.accounts() == 0


def test_whatever_is_not_this_sites_event_id_is_blocked(backend, server):
    real, erased = backend.visit().event_id, backend.visit(1)
    backend.call(f"/v4/visitors/{erased.visitor_id}", "DELETE")
    flipped = real[:20] + ("A" if real[20] != "A" else "B") + real[21:]
    for event_id in ("null", "a/b", "a\nb", HOSTILE, f"{real} ", flipped, erased, Decider(server).visit()):
        answer = backend.decide(event_id, linked_id="ann")
        assert (outcome(answer), answer["first_use"], "retry" in answer) == (("block", "unknown_event"), False, False)
    assert backend.decide(real)["first_use"]


def test_a_replay_is_blocked_for_good_and_an_old_event_for_now(backend, server):
    browser = server.client(backend.site)
    browser.identify(devices.laptop(0))
    url, body = f"{server.url}/v1/identify?key={backend.site.public_key}", browser.seal(devices.laptop(0))
    first, copy = (HTTP.post(url, content=body).json()["event_id"] for _ in range(2))
    for _ in range(2):
        answer = backend.decide(copy)
        assert (outcome(answer), "retry" in answer) == (("block", "replayed"), False)
    backend.set("--event-lifetime-s", "1")
    time.sleep(1)
    answer = backend.decide(first)
    assert (outcome(answer), answer["retry"], answer["event"]["event_id"]) == (("block", "expired"), True, first)


def test_a_bad_question_names_its_fault_and_uses_nothing(backend):
    visit = backend.visit()
    for body, cause in (
        ({"linkedId": "ann"}, "linkedId"),
        ({"linked_id": 17}, "linked_id"),
        ({"linked_id": "é" * 600}, "1024 bytes"),
        ({"action": "a" * 257}, "action"),
        ({"confirm": "no"}, "confirm"),
        ({"key": "k" * 2000}, "Idempotency-Key"),
    ):
        response = backend.post(visit, **body)
        assert (response.status_code, cause in response.json()["error"]["message"]) == (400, True), response.text
    assert backend.call(f"/v4/events/{visit.event_id}/decision", "POST")["first_use"]


def test_twenty_racing_calls_give_one_first_use_and_repeats_the_first_answer(backend):
    visit = backend.visit()
    answers = at_once(lambda number: backend.decide(visit, linked_id=f"account-{number}"), range(20))
    assert sorted(map(outcome, answers)) == [("allow",)] + [("block", "already_used")] * 19
    assert (sum(answer["first_use"] for answer in answers), backend.accounts()) == (1, 1)

    visit = backend.visit()
    first, *repeats = at_once(lambda _: backend.decide(visit, key="k", linked_id="ann"), range(20))
    assert first["first_use"] and repeats == [first] * 19
    for other in ({"key": "other", "linked_id": "ann"}, {"key": "k", "linked_id": "bob"}, {"linked_id": "ann"}):
        assert outcome(backend.decide(visit, **other)) == ("block", "already_used")
    assert len(backend.call("/v4/decisions", linked_id="ann", decision="allow")["decisions"]) == 1


def test_twenty_racing_sign_ups_of_one_device_each_see_those_before(backend):
    def race(device):
        visits = [backend.visit(device) for _ in range(20)]
        return at_once(lambda visit: backend.decide(visit, linked_id=visit.event_id, action="signup"), visits)

    assert sorted(answer["visitor"]["accounts"] for answer in race(0)) == list(range(1, 21))
    backend.set_rules(ONE_TRIAL)
    assert sorted(map(outcome, race(1))) == [("allow",)] + [("block", "one-trial")] * 19


def test_lists_come_before_rules_and_trust_spares_all_but_some(backend):
    backend.set_rules(
        rule("soft", "true", "review")
        + rule("hard", "action == 'pay'", always=True)
        + rule("watched", "true", shadow=True)
        + rule("broken", "1 / (visitor.accounts - visitor.accounts) == 1")
    )
    answer = backend.decide(backend.visit(), action="pay")
    assert (outcome(answer), codes(answer, "shadow")) == (("block", "hard", "soft"), ["watched"])
    assert codes(answer, "failed") == ["broken"] and backend.server.metrics()["tracio_rule_failures_total"]
    backend.add_to_list("trust", "account", "ann")
    assert outcome(backend.sign_up(0, "ann")) == ("allow", "trusted_account")
    assert outcome(backend.decide(backend.visit(linked_id="ann"))) == ("review", "soft")
    assert outcome(backend.decide(backend.visit(), linked_id="ann", action="pay")) == ("block", "hard")
    backend.add_to_list("block", "address", "198.51.100.0/24")
    assert outcome(backend.sign_up(0, "ann", "198.51.100.7")) == ("block", "blocked_address")
    entry = backend.add_to_list("block", "visitor", backend.visit().visitor_id)
    assert outcome(backend.sign_up(0, "ann")) == ("block", "blocked_visitor")
    backend.call(f"/v4/lists/{entry['id']}", "DELETE")
    assert outcome(backend.sign_up(0, "ann")) == ("allow", "trusted_account")


def test_a_guess_neither_bans_nor_trusts(backend):
    backend.set_rules(rule("soft", "action == 'pay'", "review"))
    backend.set("--sure-confidence", "1")
    banned, trusted = backend.visit(0), backend.visit(1)
    backend.add_to_list("block", "visitor", banned.visitor_id)
    backend.add_to_list("trust", "visitor", trusted.visitor_id)
    guesses = [backend.cleared(device, timezone="Asia/Tokyo", canvas="0" * 32) for device in (0, 1)]
    assert [(each.visitor_id, each.confidence < 1) for each in guesses] == [
        (banned.visitor_id, True),
        (trusted.visitor_id, True),
    ]
    assert outcome(backend.decide(guesses[0])) == ("review", "blocked_visitor")
    assert outcome(backend.decide(guesses[1], action="pay")) == ("review", "soft")
    assert outcome(backend.decide(banned)) == ("block", "blocked_visitor")
    assert outcome(backend.decide(trusted, action="pay")) == ("allow", "trusted_visitor")


def test_a_visitor_with_twins_is_only_reviewed(backend, server):
    twins = [(server.client(backend.site), {"X-Forwarded-For": f"192.0.2.{number}"}) for number in (1, 2)]
    visits = [browser.identify(devices.laptop(0), headers=headers) for browser, headers in twins * 3]
    assert len({visit.visitor_id for visit in visits[:-1]}) == 1
    backend.add_to_list("block", "visitor", visits[0].visitor_id)
    assert outcome(backend.decide(visits[-2])) == ("review", "blocked_visitor")
    assert outcome(backend.decide(visits[-1])) == ("review", "related_blocked")


def test_lists_match_the_whole_address_which_a_truncating_site_keeps_nowhere(backend, server):
    backend.set("--truncate-addresses")
    backend.add_to_list("block", "address", "203.0.113.77")
    assert outcome(backend.sign_up(0, "ann", "203.0.113.78")) == ("allow",)
    visits = [backend.visit(1, "203.0.113.77") for _ in range(700)]
    redis = server.private_redis()
    (key,) = redis.keys(f"tv:*:{visits[0].visitor_id}")
    assert 32 <= redis.llen(key) < 180 and 0 < redis.ttl(key) <= 660
    stored = [*redis.lrange(key, 0, -1), *redis.mget(redis.keys(f"ty:{backend.site_id:08x}:*"))]
    assert socket.inet_aton("203.0.113.77") not in b"".join(stored)
    for visit in (visits[-1], visits[0], visits[520]):  # the last is by now in ClickHouse alone
        answer = backend.decide(visit)
        assert (outcome(answer), answer["event"]["ip_address"]) == (("block", "blocked_address"), "203.0.113.0")
    assert "113.77" not in json.dumps(backend.call("/v4/decisions"))


def test_rules_count_decisions_and_accounts_by_visitor_address_and_network(backend):
    backend.set_rules(rule("all", "size(visitor) + size(address) + size(network) == 0"))
    for device, account, address in (
        (0, "ann", "2001:db8:1:1::1"),
        (0, "ann", "2001:db8:1:1::2"),
        (1, "bob", "2001:db8:1:1::3"),
        (2, "cy", "2001:db8:1:2::1"),
        (3, "di", "2001:db8:2::1"),
        (0, None, "2001:db8:1:1::1"),
    ):
        backend.sign_up(device, account, address)
    inputs = backend.call("/v4/decisions", limit=1)["decisions"][0]["inputs"]
    counted = {
        subject: [set(inputs[subject][what].values()) for what in ("decisions", "recent_accounts")]
        for subject in ("visitor", "address", "network")
    }
    assert counted == {"visitor": [{3}, {1}], "address": [{4}, {2}], "network": [{5}, {3}]}


def test_the_starter_rules_review_a_client_without_probes(backend, server):
    backend.set_rules(server.cli("rules", "starter"))
    script = server.client(backend.site).identify({"cores": 4, "platform": "Win32"})
    answer = backend.decide(script, linked_id="ann", action="signup")
    assert answer["decision"] == "review" and "unverified-client" in codes(answer) and "failed" not in answer


@pytest.mark.parametrize("chunked", [False, True])
def test_an_offer_to_upgrade_loses_no_body(backend, server, chunked):
    body = b'{"linked_id": "ann"}'
    framing = b"Transfer-Encoding: chunked" if chunked else b"Content-Length: %d" % len(body)
    head = f"POST /v4/events/{backend.visit().event_id}/decision HTTP/1.1\r\nHost: a\r\nUpgrade: h2c\r\n"
    head += f"Connection: Upgrade, HTTP2-Settings\r\nAuthorization: Bearer {backend.site.secret_key}\r\n"
    with socket.create_connection(("127.0.0.1", server.admin_port), 30) as connection:
        connection.sendall(head.encode() + framing + b"\r\n\r\n")
        connection.sendall(b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body) if chunked else body)
        received = []
        eventually(lambda: received.append(connection.recv(65536)) or b'"new_device":true' in b"".join(received))
    assert received[0].startswith(b"HTTP/1.1 200")


def test_a_device_in_a_loop_holds_a_bounded_number_of_marks_and_its_old_events_stay_used(backend, server):
    backend.set_rules(rule("never", "true"))
    unused, used = backend.visit(), backend.visit()
    backend.decide(used)
    for _ in range(MAX_MARKS + 20):
        backend.decide(visit := backend.visit(), key=visit.event_id, linked_id="ann")
    marks = server.private_redis().zrange(f"tu:{backend.site_id:08x}:{used.visitor_id}", 0, -1)
    assert (len(marks), max(map(len, marks)) <= 64) == (MAX_MARKS + 1, True)
    assert {outcome(backend.decide(each)) for each in (unused, used)} == {("block", "already_used")}
