"""An account that a decision named without confirming it."""

import csv
import io
import re

from tests.decisions.deciding import rule
from tests.harness.processes import eventually
from tests.processes.admin.backend import ids
from tracio.processes.admin.dashboard.forms import packed

ONE_ACCOUNT = rule("second", "visitor.accounts > 1", "review")


def hold(backend, device, *accounts):
    """The device gets an account of its own, and then tries these. Returns the attempts' visits."""
    backend.set_rules(ONE_ACCOUNT)
    backend.pair(device, f"own-{device}")
    visits = [backend.visit(device, linked_id="claimed") for _ in accounts]
    assert all(backend.decide(*each)["decision"] == "review" for each in zip(visits, accounts, strict=True))
    return visits


def test_the_api_finds_attempts_only_when_asked(backend):
    own = backend.pair(2, "victim")
    (attempt,) = hold(backend, 1, "victim")
    eventually(lambda: backend.found(account="victim") == ids(attempt, own))
    assert backend.found(linked_id="victim") == ids(own)

    def sources(**more):
        links = backend.call("/v4/connections", linked_id="victim", **more)["links"]
        return {(link["linked_id"], link["source"]) for link in links}

    assert sources() == {("victim", "backend")}
    assert sources(attempted="true") == {("victim", "backend"), ("victim", "attempt"), ("own-1", "backend")}


def test_a_held_account_has_its_device_its_event_and_its_findings(backend, analyst):
    (attempt,) = hold(backend, 1, "late")
    page = analyst.text("/account", linked_id="late")
    assert "1 device in the last 90 days; 1 only attempted" in page and f"{attempt.visitor_id} attempt" in page
    assert "unverified_client" in page
    assert attempt.event_id in analyst.get("/account?linked_id=late").text


def test_a_device_that_only_tried_accounts_is_on_rings_and_sharing(backend, analyst):
    visitor_id = hold(backend, 1, "a", "b", "c")[0].visitor_id
    assert "3 only attempted" in analyst.text(f"/visitors/{visitor_id}")
    ((accounts, attempted),) = ((ring["accounts"], ring["attempted_accounts"]) for ring in analyst.rows("/rings"))
    assert (accounts, attempted) == (4, 3)
    assert analyst.rows("/rings", attempted="false") == []
    assert visitor_id in analyst.text("/sharing")
    assert "1 device and 4 accounts" in analyst.text("/connections", visitor_id=visitor_id)


def test_events_and_their_file_name_the_account_of_the_decision(backend, analyst):
    hold(backend, 1, "victim")
    assert "review victim attempt claimed claimed" in analyst.text("/events")
    text = analyst.get("/events?decision=review&format=csv").content.decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(text))
    assert (row["account"], row["account_source"], row["linked_id"]) == ("victim", "attempt", "claimed")


def test_an_attempted_account_is_never_selected_and_always_named_before_an_action(backend, analyst):
    (attempt,) = hold(backend, 1, "victim")
    page = analyst.get("/connections?linked_id=own-1").text
    assert dict(re.findall(r'aria-label="(own-1|victim)"( checked)?', page)) == {"own-1": " checked", "victim": ""}
    for form in (
        {"action": "block", "visitor": packed(attempt.visitor_id)},
        {"action": "erase_with_devices", "account": packed("own-1")},
    ):
        assert "victim attempt" in analyst.read(analyst.submit("/actions", **form))
