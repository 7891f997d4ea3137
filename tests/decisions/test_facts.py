"""The backend's own facts, and the account's e-mail address."""

import pytest

from tests.decisions.deciding import outcome, rule
from tracio.decisions.given_facts import MAX_FACTS, MAX_TEXT_LENGTH, InvalidFact, checked

CARDS = (
    *("4242424242424242", "4242 4242 4242 4242", "5555-5555-5555-4444", "3782 822463 10005", 4242424242424242),
    *("card 2223003122003222, thanks", "4242424242424242|12/29", "4242 4242 4242 4242 12 29", "30569309025904"),
    *("6205500000000000004", "4222222222222", 4242424242424242.0),
)
NO_CARDS = (
    *("4242424242424241", "fp_4242424242424242", "424242******4242", "4242", 1_798_790_000_005, "+4222222222222"),
    *("4915112345675", "42424242-4242-4242-4242-424242424242", 129.5, True, "1234567812345670"),
)


@pytest.mark.parametrize("value", CARDS)
def test_a_card_number_is_refused_and_not_repeated(value):
    with pytest.raises(InvalidFact, match=r"^facts\.card holds a card number\D*$"):
        checked({"card": value})


@pytest.mark.parametrize("value", NO_CARDS)
def test_other_numbers_pass(value):
    assert checked({"some": value, "none": None}) == {"some": value}


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"facts": {"cart": {"items": 1}}}, "facts.cart must be text"),
        ({"facts": {"note": "x" * (MAX_TEXT_LENGTH + 1)}}, "facts.note is over"),
        ({"facts": {"n": 2**63}}, "facts.n is too large"),
        ({"facts": dict.fromkeys(map(str, range(MAX_FACTS + 1)), 1)}, "the limit is 64"),
        ({"facts": {"": 1}}, "a name that is empty"),
        ({"facts": [1]}, "facts"),
        ({"email": "ann"}, "email is invalid"),
    ],
)
def test_a_bad_fact_is_named_and_leaves_the_event_unused(backend, body, named):
    response = backend.post(visit := backend.visit(), **body)
    assert (response.status_code, named in response.json()["error"]["message"]) == (400, True)
    assert outcome(backend.decide(visit)) == ("allow",)


def test_facts_reach_the_rules_the_answer_and_the_record(backend):
    backend.set_rules(rule("large", "facts.amount > 500") + rule("bare", "!has(facts.amount)", "review"))
    facts, visit = {"amount": 500.5, "card": "fp_91x", "gift": True}, backend.visit()
    answer = backend.decide(visit, key="k", facts=facts)
    assert (outcome(answer), answer["facts"]) == (("block", "large"), facts)
    assert backend.decide(visit, key="k", facts=dict(reversed(facts.items()))) == answer
    assert backend.call("/v4/decisions")["decisions"][0]["inputs"]["facts"] == facts
    assert outcome(backend.decide(visit, key="k", facts={"amount": 1})) == ("block", "already_used")
    assert outcome(backend.decide(backend.visit(), facts={"amount": 500})) == ("allow",)
    assert outcome(backend.decide(backend.visit())) == ("review", "bare")


def test_a_mailbox_counts_its_confirmed_accounts_until_they_are_erased(backend, server):
    backend.set_rules(rule("second", "email.accounts > 1", "review"))
    first = backend.sign_up(0, "ann", email="A.nn+1@gmail.com")
    assert first["email"] == {"normalized": "ann@gmail.com", "domain": "gmail.com", "disposable": False, "accounts": 1}
    assert outcome(backend.sign_up(0, "ann", email="ann@gmail.com")) == ("allow",)

    def accounts():
        return backend.sign_up(3, "dee", email="ann@googlemail.com", confirm=False)["email"]["accounts"]

    held = backend.decide(visit := backend.visit(1), linked_id="bob", email="ann+2@gmail.com")
    assert (outcome(held), accounts()) == (("review", "second"), 2)
    backend.patch(visit, linked_id="bob")
    assert accounts() == 3
    redis = server.private_redis()
    redis.delete(*redis.keys(f"t[eft]:{backend.site_id:08x}:*"))
    assert (backend.accounts(), accounts()) == (1, 3)
    backend.call("/v4/accounts", "DELETE", linked_id="ann")
    assert accounts() == 2
