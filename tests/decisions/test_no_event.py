"""Decisions for a browser that sent no event ID, and for calls that have no browser."""

import pytest

from tests.decisions.deciding import HTTP, outcome, rule


def decide(backend, key=None, **body):
    headers = {"Authorization": f"Bearer {backend.site.secret_key}", **({"Idempotency-Key": key} if key else {})}
    return HTTP.post(f"{backend.server.admin_url}/v4/decisions", json=body, headers=headers).json()


@pytest.mark.parametrize("body", [{}, {"event_id": ""}, {"event_id": None}])
def test_a_missing_id_is_reviewed_recorded_and_counted(backend, server, body):
    metric = 'tracio_event_faults_total{reason="no_event"}'
    before, answer = server.metrics()[metric], decide(backend, linked_id="ann", **body)
    assert (outcome(answer), answer["visitor"], answer["event"]) == (("review", "no_event"), None, None)
    assert (answer["account"]["new_device"], server.metrics()[metric]) == (True, before + 1)
    (found,) = backend.call("/v4/decisions", linked_id="ann")["decisions"]
    assert (found["decision_id"], outcome(found)) == (answer["decision_id"], ("review", "no_event"))


def test_the_id_may_be_in_the_body(backend):
    visit = backend.visit()
    answer = decide(backend, event_id=visit.event_id, linked_id="ann", ip_address="192.0.2.9")
    assert (outcome(answer), "decision_id" in answer) == (("allow",), False)
    assert answer["event"]["ip_address"] != "192.0.2.9"
    assert outcome(backend.decide(visit)) == ("block", "already_used")


def test_a_site_sets_the_floor_and_a_call_without_a_browser_has_none(backend):
    assert outcome(decide(backend, expect_event=False)) == ("allow",)
    backend.add_to_list("trust", "account", "ann")
    assert outcome(decide(backend, linked_id="ann")) == ("review", "no_event")
    backend.server.cli("site", "set", backend.site.name, "--no-event", "block")
    assert outcome(decide(backend)) == ("block", "no_event")
    assert outcome(decide(backend, expect_event=False)) == ("allow",)


def test_lists_and_rules_see_the_account_and_the_given_address(backend):
    backend.set_rules(rule("many", "address.decisions.one_hour > 2"))
    backend.add_to_list("block", "address", "198.51.100.0/24")
    backend.add_to_list("block", "account", "foe")
    assert outcome(decide(backend, ip_address="::ffff:198.51.100.7")) == ("block", "blocked_address")
    assert outcome(decide(backend, linked_id="foe", expect_event=False)) == ("block", "blocked_account")
    answers = [outcome(decide(backend, ip_address="192.0.2.1", expect_event=False)) for _ in range(3)]
    assert answers == [("allow",), ("allow",), ("block", "many")]
    assert "ip_address" in decide(backend, ip_address="192.0.2.1:80")["error"]["message"]


def test_a_repeat_gets_the_first_answer_and_counts_once(backend):
    first, again, other = (decide(backend, key=key, linked_id="ann") for key in ("k", "k", "other"))
    assert first == again and other["decision_id"] != first["decision_id"]
    assert len(backend.call("/v4/decisions")["decisions"]) == 2


def test_its_patch_makes_the_account_known_and_trusts_nothing(backend):
    answer = decide(backend, linked_id="ann")
    backend.call(f"/v4/events/{answer['decision_id']}", "PATCH", {"linked_id": "ann"})
    assert outcome(backend.decide(answer["decision_id"])) == ("block", "unknown_event")
    assert backend.sign_up(0, "ann")["account"] == {"new_device": True, "familiar": False, "known": True, "devices": 2}
    assert backend.sign_up(0, "ann")["account"]["new_device"]


def test_a_forged_id_is_recorded_under_its_account_and_adds_to_no_count(backend):
    assert outcome(decide(backend, event_id="forged", linked_id="ann")) == ("block", "unknown_event")
    (found,) = backend.call("/v4/decisions", linked_id="ann")["decisions"]
    assert outcome(found) == ("block", "unknown_event")
    assert backend.server.private_redis().keys(f"tw:{backend.site_id:08x}:*") == []
