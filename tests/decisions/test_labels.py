"""Labels, from the API and the dashboard, and what they change."""

import json

import pytest

from tests.decisions.deciding import outcome, rule
from tests.harness.processes import eventually
from tests.processes.admin.analyst import Analyst
from tests.processes.admin.backend import HOSTILE
from tracio.processes.admin.dashboard.forms import packed

NEW_DEVICE = rule("new-device", "action == 'login' && account.new_device", "review")


def label(backend, name="fraud", **about):
    return backend.call("/v4/labels", "POST", {"label": name, **about})


def fraud_accounts(backend, device=0):
    return backend.decide(backend.visit(device))["visitor"].get("fraud_accounts", 0)


def test_a_visitors_fraud_accounts_follow_the_latest_labels(backend):
    backend.set_rules(rule("fraud", "visitor.fraud_accounts > 1"))
    event_id = backend.sign_up(0, "ann")["event"]["event_id"]
    backend.sign_up(0, HOSTILE)
    assert label(backend, linked_id=HOSTILE, note=HOSTILE)["linked_id"] == HOSTILE
    assert label(backend, event_id=event_id, note="chargeback")["linked_id"] == "ann"
    assert outcome(backend.sign_up(0, "cy")) == ("block", "fraud")
    event = backend.call(f"/v4/events/{event_id}")
    assert (event["suspect"], event["tracio"]["review"]["note"]) == (True, "chargeback")
    with Analyst(backend.server, backend.site.secret_key) as analyst:
        assert "<img src=x" in analyst.text("/account", linked_id=HOSTILE).partition("Labels")[2]
        analyst.submit("/reviews", account=packed("ann"), verdict="legitimate").raise_for_status()
    assert (fraud_accounts(backend), fraud_accounts(backend, 1)) == (1, 0)


def test_a_verdict_on_a_strangers_attempt_does_not_label_the_victim(backend):
    backend.set_rules(NEW_DEVICE + rule("large", "facts.amount > 500", "review"))
    backend.sign_up(0, "ann")
    thief = backend.visit(1)
    assert outcome(backend.decide(thief, linked_id="ann", action="login")) == ("review", "new-device")
    blind = backend.call("/v4/decisions", "POST", {"linked_id": "ann", "action": "login"})["decision_id"]
    for event_id in (thief.event_id, blind, backend.visit(2, linked_id="ann").event_id):
        assert "linked_id" not in label(backend, event_id=event_id)
    label(backend, "legitimate", event_id=thief.event_id)
    assert backend.decide(backend.visit(1), linked_id="ann", action="login")["account"]["new_device"]
    assert fraud_accounts(backend) == 0

    own = backend.decide(backend.visit(0), linked_id="ann", action="checkout", facts={"amount": 900})
    with Analyst(backend.server, backend.site.secret_key) as analyst:
        analyst.submit("/reviews", event_id=own["event"]["event_id"], verdict="fraud").raise_for_status()
    assert fraud_accounts(backend) == 1


def test_a_rules_matches_are_counted_by_label(backend, tmp_path):
    (path := tmp_path / "rules.toml").write_text(rule("large", "facts.amount > 500", shadow=True) + NEW_DEVICE)
    backend.set_rules(path.read_text())
    orders = [("ann", 900), ("ann", 900), ("ann", 900), ("ann", 5), ("bob", 900), ("cy", 900)]
    ids = [
        backend.call("/v4/decisions", "POST", {"linked_id": name, "facts": {"amount": amount}})["decision_id"]
        for name, amount in orders
    ]
    assert label(backend, "legitimate", event_id=ids[0])["linked_id"] == "ann"
    label(backend, linked_id="ann")
    label(backend, linked_id="bob")
    label(backend, "legitimate", linked_id="bob")
    report = json.loads(backend.server.cli("rules", "test", backend.site.name, path, "--json"))
    assert report["labelled"] == {"large": {"fraud": 2, "legitimate": 2}, "new-device": {"fraud": 0, "legitimate": 0}}
    assert "5 2 2 large" in " ".join(backend.server.cli("rules", "test", backend.site.name, path).split())
    with Analyst(backend.server, backend.site.secret_key) as analyst:
        assert "shadow 5 2 2 0" in analyst.text("/rules")
        trial = analyst.submit("/rules", text=path.read_text()).text.partition("In force")[0]
        assert '<td>5</td><td>2</td><td class="minor">2</td>' in trial


def test_labels_are_exported_and_erased_with_their_account(backend):
    backend.sign_up(0, "ann")
    renewal = {"linked_id": "ann", "action": "renew", "expect_event": False, "facts": {"amount": 9}}
    decision_id = backend.call("/v4/decisions", "POST", renewal)["decision_id"]
    backend.call("/v4/decisions", "POST", {"linked_id": "ann", "action": "login_failed", "ip_address": "192.0.2.9"})
    label(backend, event_id=decision_id, note="disputed")
    label(backend, linked_id="ann", note="chargeback")
    label(backend, linked_id="bob", note="the same as ann")
    event, decision, rest = backend.export(linked_id="ann")
    assert (event["linked_id"], decision["inputs"]["facts"]) == ("ann", {"amount": 9})
    assert (decision["review"]["note"], [each["note"] for each in rest["labels"]]) == ("disputed", ["chargeback"])
    assert len(backend.export(linked_id="ann", attempted="true")) == 4

    backend.call("/v4/accounts", "DELETE", linked_id="ann")
    for _ in ("hidden", "purged"):
        assert backend.export(linked_id="ann") == []
        assert backend.export(linked_id="bob")[0]["labels"][0]["note"] == "the same as [erased]"
        eventually(lambda: not backend.server.metrics()["tracio_erasures_pending"], 60)
    backend.sign_up(0, "ann")
    assert fraud_accounts(backend) == 0


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"label": "fraud"}, 400),
        ({"label": "bad", "linked_id": "ann"}, 400),
        ({"label": "fraud", "linked_id": "ann", "event_id": "a"}, 400),
        ({"label": "fraud", "linked_id": "é" * 600}, 400),
        ({"label": "fraud", "linked_id": "ann", "note": "a" * 1001}, 400),
        ({"label": "fraud", "event_id": "forged"}, 404),
    ],
)
def test_a_bad_label_is_refused(backend, body, status):
    assert backend.refusal("/v4/labels", "POST", body).status == status
