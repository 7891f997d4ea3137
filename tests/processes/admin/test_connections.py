import pytest

from tests.processes.admin.backend import HOSTILE
from tracio.decisions.graph.subgraph import MAX_PARTNERS


def around(backend, **query):
    found = backend.call("/v4/connections", **query)
    return set(found["visitors"]), set(found["accounts"]), found["truncated"]


def test_each_step_goes_from_a_visitor_to_an_account_or_back(backend):
    chain = [(1, "ann"), (1, HOSTILE), (2, HOSTILE), (2, "cy"), (3, "cy"), (4, "dee")]
    one, _, two, _, three, _ = (backend.pair(*each).visitor_id for each in chain)
    assert around(backend, linked_id="ann", depth=1) == ({one}, {"ann"}, False)
    assert around(backend, linked_id="ann") == ({one}, {"ann", HOSTILE}, False)
    assert around(backend, linked_id="ann", depth=6) == ({one, two, three}, {"ann", HOSTILE, "cy"}, False)
    assert around(backend, visitor_id=three, depth=3) == ({two, three}, {HOSTILE, "cy"}, False)
    assert around(backend, linked_id="nobody") == (set(), {"nobody"}, False)
    backend.call("/v4/pairs", "DELETE", visitor_id=two, linked_id="cy")
    assert around(backend, linked_id="ann", depth=6, claimed="true")[1] == {"ann", HOSTILE}
    backend.call(f"/v4/visitors/{two}", "DELETE")
    assert around(backend, linked_id="ann", depth=6)[0] == {one}


def test_claims_are_followed_only_when_asked_for(backend):
    own = backend.pair(1, "ann").visitor_id
    liar = backend.visit(2, linked_id="ann").visitor_id
    backend.patch(backend.visit(2, linked_id="withdrawn"), linked_id="bob")
    assert around(backend, linked_id="ann") == ({own}, {"ann"}, False)
    links = backend.call("/v4/connections", linked_id="ann", claimed="true")["links"]
    expected = {(own, "ann", "backend"), (liar, "ann", "browser"), (liar, "bob", "backend")}
    assert {(link["visitor_id"], link["linked_id"], link["source"]) for link in links} == expected
    assert around(backend, visitor_id=liar, claimed="true") == ({own, liar}, {"ann", "bob"}, False)


def test_a_kiosk_is_shown_and_not_followed(backend):
    (kiosk,) = {backend.pair(1, f"user-{number}").visitor_id for number in range(MAX_PARTNERS + 1)}
    home = backend.pair(2, "user-0").visitor_id
    assert around(backend, visitor_id=home, depth=6) == ({home, kiosk}, {"user-0"}, True)
    _, accounts, is_truncated = around(backend, visitor_id=kiosk)
    assert (len(accounts), is_truncated) == (MAX_PARTNERS + 1, False)


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ({}, "visitor_id or linked_id"),
        ({"visitor_id": "a" * 20, "linked_id": "ann"}, "only one"),
        ({"linked_id": "ann", "depth": 0}, "depth"),
        ({"linked_id": "ann", "depth": 7}, "depth"),
    ],
)
def test_a_bad_question_is_refused_by_name(backend, query, named):
    refusal = backend.refusal("/v4/connections", **query)
    assert refusal.status == 400 and named in refusal.message
