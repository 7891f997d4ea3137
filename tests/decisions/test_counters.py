"""The counters of a file of rules, on a running server."""

import json

import pytest
from tracio._core.decisions.facts import MAX_KEYS_A_DAY

from tests.decisions.deciding import codes, outcome, rule
from tests.decisions.test_no_event import decide
from tests.decisions.test_steps import at_once
from tests.harness.processes import eventually
from tracio.decisions.rules import InvalidRules, RuleSet


def counter(name, by, window="1h", **more):
    lines = {"id": name, "by": by, "window": window, **more}
    return "[[counter]]\n" + "".join(f"{key} = '''{value}'''\n" for key, value in lines.items())


CARDS = counter("cards", "visitor.id", distinct="facts.card", when='action == "checkout"')
SPENT = counter("spent", "account.id", sum="facts.amount")
TRIES = counter("tries", "[email.domain, network.id]")


def latest(backend):
    return backend.call("/v4/decisions", limit=1)["decisions"][0]["inputs"].get("counters")


def pay(backend, card, amount=1, device=0, account="ann", **more):
    facts = {"card": card, "amount": amount}
    return backend.decide(backend.visit(device), linked_id=account, action="checkout", facts=facts, **more)


def keys_of(backend):
    """Without those that count a device's keys."""
    redis = backend.server.private_redis()
    return [key for key in redis.keys(f"tw:{backend.site_id:08x}:*") if redis.zscore(key, "") is None]


def test_counters_count_distinct_values_and_sum_and_include_this_decision(backend):
    backend.set_rules(CARDS + SPENT + TRIES + rule("cards", "counters.cards > 2") + rule("x", "counters.spent > 99"))
    answers = [pay(backend, card, amount) for card, amount in (("a", 0.1), ("a", 0.2), ("b", 9), ("c", 1), ("a", 90))]
    assert list(map(outcome, answers)) == [("allow",)] * 3 + [("block", "cards"), ("block", "cards", "x")]
    assert not any("degraded" in answer for answer in answers)
    backend.decide(backend.visit(), action="login", facts={"card": "d"}, email="ann@example.com")
    assert latest(backend) == {"cards": 3, "tries": 1}
    answer = pay(backend, "secret-card", "12", device=1, key="k")
    assert (codes(answer, "failed"), latest(backend)) == (["counters.spent"], {"cards": 1, "spent": 100.3})
    redis = backend.server.private_redis()
    assert all(0 < redis.ttl(key) <= 3600 and b"secret" not in redis.dump(key) for key in keys_of(backend))


@pytest.mark.parametrize(
    "by", ["[facts.a, account.id]", "[account.id, facts['a'], account.id]", "[has(facts.a)]", "{facts.a: account.id}"]
)
@pytest.mark.parametrize("facts", [{}, {"a": "x"}, {"a": 1}, {"a": False}])
@pytest.mark.parametrize("account", [None, {"id": "ann"}])
def test_a_list_of_fields_has_the_value_that_cel_gives_it(by, facts, account):
    inputs = {"facts": facts, "account": account}
    plain, worked_out = (RuleSet.parse(counter("a", text)).counters[0].by for text in (by, f"true ? {by} : dyn(0)"))
    assert repr(plain.of(inputs)) == repr(worked_out.of(inputs))


def test_a_decision_that_only_reads_a_counter_sees_its_window_alone(backend):
    backend.set_rules(CARDS)
    for card in "abc":
        pay(backend, card)
    redis, (key,) = backend.server.private_redis(), keys_of(backend)
    redis.zincrby(key, -3_600_000, redis.zrange(key, 0, 0)[0])
    backend.decide(backend.visit(), action="login")
    assert latest(backend) == {"cards": 2}


def test_a_repeat_a_refusal_and_a_preview_add_nothing(backend):
    backend.set_rules(counter("all", "'site'"))
    visit = backend.visit()
    for key in ("k", "k", "other"):
        backend.decide(visit, key=key)
    backend.decide("forged")
    backend.call(f"/v4/events/{backend.visit().event_id}", ruleset_id="any")
    decide(backend)
    assert latest(backend) == {"all": 2}


def test_a_counter_can_depend_on_the_account(backend):
    backend.set_rules(counter("strangers", "account.id", when="account.new_device && account.known"))
    for device in (0, 0, 1, 2):
        backend.sign_up(device, "ann")
    assert latest(backend) == {"strangers": 2}


def test_racing_decisions_each_see_those_before(backend):
    backend.set_rules(counter("n", "facts.card") + rule("many", "counters.n > 3") + rule("one", "email.accounts > 1"))
    answers = at_once(lambda _: decide(backend, facts={"card": "a"}, expect_event=False), range(20))
    assert sorted(map(outcome, answers)) == [("allow",)] * 3 + [("block", "many")] * 17
    visits = [backend.visit(device) for device in range(12)]
    answers = at_once(lambda visit: backend.decide(visit, linked_id=visit.event_id, email="a@gmail.com"), visits)
    assert sorted(map(outcome, answers)) == [("allow",)] + [("block", "one")] * 11
    assert sum(backend.accounts(device) for device in range(12)) == 1


def test_a_decision_that_waits_for_a_new_counter_to_fill_is_not_counted_meanwhile(backend):
    backend.set_rules(counter("n", "facts.card") + rule("many", "counters.n > 3"))
    redis, commands = backend.server.private_redis(), [""]
    with redis.monitor() as monitor:
        decide(backend, facts={"card": "a"}, expect_event=False)
        redis.echo("decided")
        while commands[-1] != "ECHO decided":
            commands.append(monitor.next_command()["command"])
    on_counter = {each.split()[0] for each in commands if f" tw:{backend.site_id:08x}:" in each}
    assert on_counter & {"ZADD", "ZREM"} == {"ZADD"}


def test_a_new_counter_is_tried_on_the_past_fills_from_it_and_comes_back_after_a_loss(backend, server, tmp_path):
    for card in "aabc":
        pay(backend, card, 10)
    assert keys_of(backend) == []
    text = CARDS + SPENT + rule("cards", "counters.cards > 2") + rule("busy", "address.decisions.one_hour > 3")
    (path := tmp_path / "rules.toml").write_text(text)
    eventually(lambda: len(backend.call("/v4/decisions")["decisions"]) == 4)
    report = json.loads(server.cli("rules", "test", backend.site.name, path, "--json", "--days", "1"))
    assert report["rules"] == {"cards": 1, "busy": 1}
    backend.set_rules(text)
    for _ in range(2):
        answer = eventually(lambda: "degraded" not in (answer := pay(backend, "a", 0)) and answer, 30)
        assert (outcome(answer), latest(backend)) == (("block", "cards", "busy"), {"cards": 3, "spent": 40})
        redis = server.private_redis()
        redis.delete(*redis.keys(f"t[fw]:{backend.site_id:08x}:*"))


def test_an_erasure_takes_its_decisions_out(backend):
    backend.set_rules(counter("uses", "facts.card") + counter("owners", "facts.card", distinct="account.id") + SPENT)
    for device, account in enumerate(("ann", "bob", "cy")):
        visitor_id = pay(backend, "a", 5, device, account)["visitor"]["id"]
    backend.call("/v4/accounts", "DELETE", linked_id="ann")
    pay(backend, "a", 1, 3, "dee")
    assert (latest(backend), len(keys_of(backend))) == ({"uses": 3, "owners": 3, "spent": 1}, 5)
    backend.call(f"/v4/visitors/{visitor_id}", "DELETE")
    eventually(lambda: len(keys_of(backend)) == 4, 60)


def test_one_device_makes_a_bounded_number_of_keys_and_still_adds_to_others(backend):
    each = 25
    counters = "".join(counter(f"c{n}", "facts.card", f"{n + 1}h") for n in range(each))
    backend.set_rules(counters + rule("again", "counters.c0 > 1"))
    answers = [pay(backend, f"card-{number}") for number in range(MAX_KEYS_A_DAY // each + 3)]
    assert ["degraded" in answer for answer in answers[-4:]] == [False, True, True, True]
    assert (len(keys_of(backend)), latest(backend)["c0"]) == (MAX_KEYS_A_DAY, 1)
    assert outcome(pay(backend, "card-0")) == ("block", "again")


def test_a_site_that_truncates_counts_addresses_for_later_rules_and_records_no_hash_of_one(backend):
    backend.set("--truncate-addresses")
    for address in ("192.0.2.1", "192.0.2.1", "192.0.2.2"):
        decide(backend, ip_address=address)
    backend.set_rules(rule("third", "address.decisions.one_hour == 3 && address.id != ''"))
    assert "third" in codes(decide(backend, ip_address="192.0.2.1"))
    inputs = backend.call("/v4/decisions", limit=1)["decisions"][0]["inputs"]
    assert (inputs["ip_address"], "id" in inputs["address"]) == ("192.0.2.0", False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (counter("a", "visitor.idd"), "counter 'a': `by`: `visitor` has no field `idd`"),
        (counter("a", "action", "30s"), "a minute or more"),
        (counter("a", "action", "1 fortnight"), "a minute or more"),
        (counter("a", "action", distinct="action", sum="1"), "both"),
        (counter("a", "action", when="action"), "not true or false"),
        (counter("a", "action", distnct="action"), "did you mean `distinct`"),
        (counter("a", "action", when="visitor.decisions.one_day > 1"), "cannot read a count"),
        (CARDS + counter("a", "counters.cards"), "cannot read"),
        (CARDS + CARDS, "same id"),
        (CARDS + rule("r", "counters.card > 1"), "did you mean `counters.cards`"),
        ("[counter]\nid = 'a'", "two pairs of brackets"),
        ("[[counter]]\nid = 'a'\nby = 'action'", "window"),
        ("".join(counter(f"c{n}", "action") for n in range(33)), "limit is 32"),
    ],
)
def test_a_faulty_counter_is_refused_with_its_cause(text, cause):
    with pytest.raises(InvalidRules) as raised:
        RuleSet.parse(text)
    assert cause in str(raised.value)


def test_a_window_is_no_longer_than_the_retention(backend):
    with pytest.raises(InvalidRules, match="retention, 90d"):
        backend.set_rules(counter("a", "action", "91d"))
