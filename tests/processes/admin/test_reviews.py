"""A verdict settles a case, and a decision's page says why there was one."""

import pytest

from tests.decisions.deciding import rule
from tests.processes.admin.analyst import Analyst
from tests.processes.admin.backend import ids
from tracio.processes.admin.dashboard.forms import packed

NEW_DEVICE = rule("new-device", "account.known && account.new_device", "review")
CARDS = """
[[counter]]
id = "tries"
by = "facts.card"
window = "1h"
"""


@pytest.fixture
def held(backend):
    """Ann's login on her second device."""
    backend.set_rules(NEW_DEVICE)
    backend.pair(1, "ann")
    visit = backend.visit(2)
    assert backend.decide(visit, "ann", action="login")["decision"] == "review"
    return visit


def test_legitimate_lets_the_same_person_in(backend, analyst, held):
    assert "Waiting: 1" in analyst.text("/reviews")
    analyst.submit("/reviews", event_id=held.event_id, verdict="legitimate").raise_for_status()
    assert backend.decide(backend.visit(2), "ann", action="login")["decision"] == "allow"
    assert "Waiting: 0" in analyst.text("/reviews")
    entry = analyst.rows("/audit-log")[0]
    assert (entry["deed"], set(entry["subjects"])) == ("verdict: legitimate", {held.visitor_id, "ann"})


def test_fraud_offers_to_block_the_device_but_not_its_victim(backend, analyst, held):
    offer = analyst.submit("/reviews", event_id=held.event_id, verdict="fraud", back="/reviews")
    assert "It blocks nobody yet. Block the device…" in analyst.read(offer)
    assert packed(held.visitor_id) in offer.text and packed("ann") not in offer.text
    assert backend.call("/v4/lists")["entries"] == []


def test_a_review_that_the_backend_confirms_leaves_the_queue(backend, analyst, held):
    alone = backend.call("/v4/decisions", "POST", {"linked_id": "bob"})["decision_id"]
    assert len(analyst.rows("/reviews")) == 2
    backend.patch(held, linked_id="ann")
    backend.call(f"/v4/events/{alone}", "PATCH", {"linked_id": "bob"})
    assert analyst.rows("/reviews") == [] and "Waiting: 0" in analyst.text("/reviews")
    assert [row["passed"] for row in analyst.rows("/reviews", show="closed")] == [True, True]
    assert "no browser is known" in analyst.text(f"/events/{alone}")


def test_a_second_analyst_sees_the_first_verdict_before_replacing_it(backend, analyst, held):
    form = {"event_id": held.event_id, "verdict": "fraud", "note": "a thief"}
    assert analyst.submit("/reviews", **form).status_code == 200
    assert analyst.submit("/reviews", **form).status_code == 200  # a double click
    with Analyst(backend.server, backend.site.secret_key) as other:
        form = {"event_id": held.event_id, "verdict": "legitimate"}
        conflict = other.submit("/reviews", **form)
        assert conflict.status_code == 409 and "fraud a thief" in other.read(conflict)
        assert backend.event(held)["tracio"]["review"]["verdict"] == "fraud"
        other.submit("/reviews", **form, replaces=other.field(conflict, "replaces")).raise_for_status()
    assert [(row["event_id"], row["verdict"]) for row in analyst.rows("/reviews", show="closed")] == [
        (*ids(held), "legitimate")
    ]


def test_a_decisions_page_has_the_rule_as_it_was_its_values_and_the_accounts_counted(backend, analyst):
    condition = "visitor.accounts > 2 && counters.tries > 1"
    analyst.set_rules(CARDS + rule("r17", condition, "review"))
    for device, account, card in ((1, "ann", "x"), (1, "bob", "y"), (2, "cy", "z"), (1, "dee", "z")):
        answer = backend.decide(visit := backend.visit(device), account, facts={"card": card})
    assert answer["decision"] == "review"
    analyst.set_rules(rule("r17", "false"))
    page = analyst.text(f"/events/{visit.event_id}")
    assert condition in page
    assert "counters.tries 2 from dee , cy" in page and "visitor.accounts 3 from dee , bob , ann" in page


def test_a_blocks_reason_is_its_entrys_note(backend, analyst):
    entry = backend.call("/v4/lists", "POST", {"list": "block", "kind": "account", "value": "eve", "note": "cards"})
    visit = backend.visit()
    assert backend.decide(visit, "eve")["decision"] == "block"
    assert "The block list holds the account eve : “ cards ”" in analyst.text(f"/events/{visit.event_id}")
    backend.call(f"/v4/lists/{entry['id']}", "DELETE")
    assert "has since expired or been removed" in analyst.text("/reviews", show="blocked")
