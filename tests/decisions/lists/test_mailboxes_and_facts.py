"""Entries of the kinds email, domain and fact."""

import pytest

from tests.decisions.deciding import outcome
from tests.processes.admin.analyst import Analyst
from tracio.decisions.lists.entries import Draft
from tracio.decisions.lists.files import Defaults, read_drafts
from tracio.decisions.lists.values import InvalidEntry


def ask(backend, **question):
    return outcome(backend.call("/v4/decisions", "POST", {"expect_event": False, **question}))


def test_they_match_in_every_spelling_and_nothing_else(backend):
    backend.add_to_list("block", "email", "Fraud@googlemail.com")
    backend.server.cli("list", "add", backend.site.name, "block", "fact", "card=fp_91x", "tries = 5", "gift=true")
    with Analyst(backend.server, backend.site.secret_key) as analyst:
        analyst.submit("/lists", list="block", kind="domain", value="*@Bücher.example").raise_for_status()
        assert [len(analyst.rows("/audit-log", subject=each)) for each in ("fraud@gmail.com", "card=fp_91x")] == [1, 1]
        assert not any(each in analyst.text("/audit-log") for each in ("fraud@", "fp_91x"))
    assert ask(backend, email="f.raud+1@gmail.com") == ("block", "blocked_email")
    assert ask(backend, email="a@mail.xn--bcher-kva.example") == ("block", "blocked_domain")
    for facts in ({"amount": 1, "card": "fp_91x"}, {"tries": 5.0}, {"tries": "5"}, {"gift": True}):
        assert ask(backend, facts=facts) == ("block", "blocked_fact")
    assert ask(backend, email="fraud@meinebücher.example", facts={"card": "FP_91X", "gift": 1}) == ("allow",)
    assert ask(backend, linked_id="fraud@gmail.com") == ("allow",)


@pytest.mark.parametrize(
    ("kind", "value", "cause"),
    [
        ("email", "ann", "not an e-mail address"),
        ("email", "*@example.com", "use the kind domain"),
        ("domain", "ann@example.com", "not a domain"),
        ("domain", "com", "has no dot"),
        ("fact", "fp_91x", "such as card=fp_91x"),
        ("fact", "card=4242 4242 4242 4242", "holds a card number"),
    ],
)
def test_a_slip_is_refused(kind, value, cause):
    with pytest.raises(InvalidEntry, match=cause):
        Draft("block", kind, value).checked()


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        ("email\nA.nn@gmail.com", None, ("account", "A.nn@gmail.com")),
        ("email,domain\nA.nn@gmail.com,gmail.com", None, ("account", "A.nn@gmail.com")),
        ("Mail,Domain\nA.nn@gmail.com,gmail.com", None, ("account", "A.nn@gmail.com")),
        ("user_id,email\n7,A.nn@gmail.com", "email", ("email", "ann@gmail.com")),
        ("Customer;Customer e-mail\nAnn;A.nn@gmail.com", "email", ("email", "ann@gmail.com")),
        ("A.nn@gmail.com, chargeback", "email", ("email", "ann@gmail.com")),
        ("email,domain\nann@a.example,A.example", "domain", ("domain", "a.example")),
        ("Domains\n@A.example", None, ("domain", "a.example")),
        ("kind,value\nfact,card=a=b", None, ("fact", "card=a=b")),
        ("city=New York", "fact", ("fact", "city=New York")),
    ],
)
def test_a_column_of_addresses_holds_accounts_unless_mailboxes_are_asked_for(text, kind, expected):
    assert [draft[1:3] for draft in read_drafts(text, Defaults("block", kind), print)] == [expected]


@pytest.mark.parametrize("route", ["/v4/accounts", "/v4/visitors"])
def test_an_export_has_an_accounts_entries_and_an_erasure_takes_the_trust_that_is_its_alone(backend, route):
    backend.sign_up(0, "ann", email="a.nn@gmail.com", facts={"card": "fp_1", "plan": "pro", "phone": 1})
    backend.sign_up(1, "bob", email="bob@gmail.com", facts={"card": "fp_2", "plan": "pro"})
    own = [("trust", "email", "ann@gmail.com"), ("trust", "fact", "card=fp_1")]
    staying = [("block", "fact", "phone=1"), ("trust", "fact", "plan=pro")]
    others = [("trust", "email", "bob@gmail.com"), ("trust", "domain", "gmail.com")]
    for entry in own + staying + others:
        backend.add_to_list(*entry)

    def named(entries):
        return sorted((each["list"], each["kind"], each["value"]) for each in entries)

    assert named(backend.export(linked_id="ann")[-1]["list_entries"]) == sorted(own + staying)
    assert named(backend.call(route, "DELETE", linked_id="ann", dry_run="true")["block_entries"]) == staying[:1]
    backend.call(route, "DELETE", linked_id="ann")
    assert named(backend.call("/v4/lists")["entries"]) == sorted(staying + others)
