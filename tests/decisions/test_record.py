"""What is kept of decisions: on their events, in searches, exports and backtests, and after an erasure."""

import json

import pytest

from tests.decisions.deciding import HTTP, ONE_TRIAL, Decider, codes, outcome, rule
from tests.harness.processes import eventually
from tests.harness.server import Tracio
from tests.processes.admin.backend import HOSTILE, ids


@pytest.fixture(scope="module", params=["embedded", "clickhouse"])
def any_server(request, tmp_path_factory):
    if request.param == "embedded":
        yield request.getfixturevalue("server")
        return
    store = request.getfixturevalue(request.param)
    with Tracio(tmp_path_factory.mktemp("decisions") / "data", "--clickhouse", store.url("decisions")) as running:
        yield running


@pytest.fixture
def backend(any_server):
    return Decider(any_server)


def exported(backend, **subject):
    headers = {"Authorization": f"Bearer {backend.site.secret_key}"}
    response = HTTP.get(f"{backend.server.admin_url}/v4/export", params=subject, headers=headers)
    assert response.status_code == 200, response.text
    return [json.loads(line) for line in response.content.splitlines()]


def test_decisions_are_found_shown_on_their_events_exported_and_erased(backend):
    backend.set_rules(ONE_TRIAL)
    first, second, other = backend.visit(linked_id="claimed"), backend.visit(), backend.visit(1)
    for visit, account in ((first, "ann"), (second, HOSTILE), (first, "ann"), (other, "cy")):
        backend.decide(visit, linked_id=account, action="signup")

    pages = [backend.call("/v4/decisions", limit=3)]
    pages.append(backend.call("/v4/decisions", limit=3, pagination_key=pages[0]["pagination_key"]))
    found = [decision for page in pages for decision in page["decisions"]]
    assert [each["event_id"] for each in found] == ids(other, first, second, first) and "pagination_key" not in pages[1]
    assert backend.call("/v4/decisions", reason="one-trial")["decisions"] == [found[2]]
    assert found[2]["inputs"]["account"] == {
        "id": HOSTILE,
        "new_device": True,
        "devices": 1,
        "familiar": False,
        "known": False,
    }
    assert Decider(backend.server).call("/v4/decisions") == {"decisions": []}

    assert (backend.found(linked_id="ann"), backend.found(linked_id="claimed")) == (ids(first), [])
    (event,) = backend.call("/v4/events", linked_id="ann")["events"]
    assert [outcome(event["tracio"][field]) for field in ("decision", "refusal")] == [
        ("allow",),
        ("block", "already_used"),
    ]
    assert [each["tracio"]["decisions"] for each in exported(backend, visitor_id=first.visitor_id)] == [
        [found[3], found[1]],
        [found[2]],
    ]
    assert [each["event_id"] for each in exported(backend, linked_id=HOSTILE, attempted="true")] == ids(second)
    assert [each["event_id"] for each in exported(backend, linked_id="ann")] == ids(first)

    assert backend.call("/v4/visitors", "DELETE", linked_id=HOSTILE) == {"visitor_ids": [first.visitor_id]}
    assert backend.call("/v4/decisions")["decisions"] == [found[0]]
    redis = backend.server.private_redis()
    assert redis.keys(f"t?:*:{first.visitor_id}") == [f"tp:{backend.site_id:08x}:{first.visitor_id}".encode()]
    backend.patch(backend.visit(2), linked_id="ann")
    assert backend.sign_up(2, "ann")["account"]["devices"] == 1


def test_pairs_outlive_an_emptied_redis_as_backends_last_left_them(start, tmp_path, any_server):
    flags = any_server.flags[any_server.flags.index("--workers") + 2 :]
    backend = Decider(start(Tracio(tmp_path / "data", *flags[:1], *(f"{url}_again" for url in flags[1:]), workers=1)))
    for account in ("kept", "undone", "redone", HOSTILE):
        used = backend.visit()
        visitor_id = backend.decide(used, linked_id=account)["visitor"]["id"]
    for account in ("undone", "redone"):
        backend.call("/v4/pairs", "DELETE", visitor_id=visitor_id, linked_id=account)
    assert backend.refusal("/v4/pairs", "DELETE", visitor_id=visitor_id, linked_id="undone").code == "pair_not_found"
    assert backend.sign_up(0, "redone")["account"]["new_device"]
    backend.patch(mistaken := backend.visit(linked_id="claimed"), linked_id="mistake")
    assert backend.accounts() == 4
    backend.patch(mistaken, linked_id="patched")

    def known():
        accounts = ("kept", "undone", "redone", HOSTILE, "claimed", "mistake", "patched")
        return [each for each in accounts if backend.sign_up(0, each, confirm=False)["account"]["familiar"]]

    assert known() == ["kept", "redone", HOSTILE, "patched"]
    backend.server.private_redis().flushall()
    assert (backend.accounts(), known()) == (4, ["kept", "redone", HOSTILE, "patched"])
    assert backend.sign_up(1, "kept")["account"]["devices"] == 2
    assert outcome(backend.decide(used)) == ("block", "already_used")


def test_rules_are_tried_on_recorded_decisions_with_or_without_a_server(start, tmp_path):
    backend = Decider(server := start(Tracio(tmp_path / "data", workers=1)))
    backend.add_to_list("trust", "account", "friend")
    backend.add_to_list("block", "account", "foe")
    answers = [backend.sign_up(0, account) for account in ("ann", "bob", "cy", "friend", "foe")]
    path = tmp_path / "rules.toml"
    path.write_text(ONE_TRIAL + rule("all", "true", shadow=True, always=True) + rule("none", "false"))
    text = server.cli("rules", "test", backend.site.name, path)
    assert "2  allow to block" in text and f"{answers[2]['event']['event_id']}  allow to block  one-trial" in text
    for _ in range(2):
        report = json.loads(server.cli("rules", "test", backend.site.name, path, "--json"))
        assert (report["decisions"], report["rules"]) == (5, {"one-trial": 2, "all": 4, "none": 0})
        server.stop()
    assert server.cli("rules", "show", backend.site.name) == ""


def test_an_event_shows_what_the_rules_say_without_being_used(server):
    backend = Decider(server)
    backend.set_rules(
        rule("soft", "visitor.decisions.one_day < 9", "review") + rule("hard", "event.ip_address == '192.0.2.1'")
    )
    reviewed, blocked = backend.visit(), backend.visit(address="192.0.2.1")
    actions = [
        backend.call(f"/v4/events/{each.event_id}", ruleset_id="x")["rule_action"] for each in (reviewed, blocked)
    ]
    assert actions == [
        {"ruleset_id": "x", "type": "allow"},
        {"ruleset_id": "x", "type": "block", "rule_id": "hard", "rule_expression": "event.ip_address == '192.0.2.1'"},
    ]
    assert "rule_action" not in backend.event(blocked)
    answer = backend.decide(blocked, linked_id=HOSTILE, action="<b>")
    assert (answer["first_use"], codes(answer)) == (True, ["hard", "soft"])
    eventually(lambda: backend.call("/v4/decisions")["decisions"])
    assert backend.call("/v4/decisions")["decisions"][0]["inputs"]["visitor"]["decisions"]["one_day"] == 1
