"""A remembered result is the one that CEL would give again."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracio.decisions.rules import ConditionFailed, memory
from tracio.decisions.rules.inputs import condition_of

TEXTS = [
    "true",
    'action == "signup" && visitor.accounts > 1',
    "visitor.accounts",
    "1 / visitor.accounts == 1",
    "account == null || account.new_device",
    "has(account.id) && has(event.vpn)",
    'event["vpn"] == true',
    'account["id"] == "a" || "new_device" in account',
    'findings[0] == "a" || event[action] == 1',
    "findings.exists(action, action == .action)",
    "size(event) == 1",
    "(event).vpn",
    '"a" in findings',
    '"a" in .findings',
    'findings.exists(action, action == "a") && action == "signup"',
    "[visitor].exists(each, each.accounts == 1)",
    'action.startsWith("s") // account',
    "event.ip_info.v4.address == action",
    "visitor.accounts >= 1.0 && 2 != visitor.accounts",
    "-1 < visitor.accounts && visitor.accounts <= 9007199254740993",
    "visitor != null && event.vpn == null",
    "has(event.ip_info.v4) == true || visitor.accounts == 1u",
]
CONDITIONS = [condition_of(text) for text in TEXTS]
VALUES = st.sampled_from([0, 1, 2, -1, 1.5, 2**53, 2**53 + 1, 2**53 + 2, True, False, 1.0, None, "signup", "a"])


def some(**fields):
    return st.fixed_dictionaries({}, optional=fields)


INPUTS = some(
    action=st.sampled_from(["signup", "a"]),
    findings=st.lists(st.sampled_from("ab"), max_size=2),
    visitor=some(accounts=VALUES),
    account=st.none() | some(id=VALUES, new_device=VALUES),
    event=some(vpn=VALUES, ip_info=VALUES | some(v4=some(address=VALUES))),
)


def afresh(inputs):
    for condition in CONDITIONS:
        try:
            yield condition.matches({"account": None} | inputs)
        except ConditionFailed as error:
            yield str(error)


@pytest.mark.slow
@given(st.lists(INPUTS, min_size=2, max_size=12))
def test_earlier_decisions_change_no_result(history):
    conditions = memory.Conditions(CONDITIONS)
    for inputs in history:
        assert conditions.results(inputs) == list(afresh(inputs))


def test_a_condition_runs_once_for_the_same_values_and_its_memory_is_bounded():
    condition, runs = condition_of("visitor.accounts + 0 > 1"), []
    holds_in, conditions = condition.holds_in, memory.Conditions([condition])
    condition.holds_in = lambda activation: runs.append(1) or holds_in(activation)
    for accounts in (0, 0, *range(1, memory.MAX_REMEMBERED + 1), 0):
        assert conditions.results({"visitor": {"accounts": accounts, "id": str(len(runs))}}) == [accounts > 1]
    assert len(runs) == memory.MAX_REMEMBERED + 2


def test_a_number_that_is_only_compared_needs_one_run_for_each_outcome():
    condition, runs = condition_of("has(facts.card) && facts.amount > 500"), []
    holds_in, conditions = condition.holds_in, memory.Conditions([condition])
    condition.holds_in = lambda activation: runs.append(1) or holds_in(activation)
    for amount in range(1000):
        assert conditions.results({"facts": {"amount": amount, "card": str(amount)}}) == [amount > 500]
    assert len(runs) == 3
