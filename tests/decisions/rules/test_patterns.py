"""Patterns are compiled once, and give what CEL's own `matches` gives."""

import pytest
from cel_expr_python import cel
from hypothesis import given
from hypothesis import strategies as st

from tracio.decisions.rules import Condition, ConditionFailed, InvalidRules, RuleSet, patterns

OWN = cel.NewEnv(variables={"text": cel.Type.DYN, "pattern": cel.Type.DYN}).compile("text.matches(pattern)")
OURS = Condition("text.matches(pattern)", ["text", "pattern"])
PIECES = [*r"a É . ^ $ ( ) | * + ? {2} [^a] \pL \pN \w \b \C \1 (?i) (?s) (?P<n>".split(), "\0", "\n"]  # noqa: SIM905


def rules(*conditions, **options):
    tables = (f"[[rule]]\nid = 'r{at}'\nthen = 'block'\nwhen = '''{each} '''\n" for at, each in enumerate(conditions))
    return RuleSet.parse("".join(tables), **options)


@given(st.text("aAéÉ٣ \n\0😀", max_size=5), st.lists(st.sampled_from(PIECES), max_size=4).map("".join))
def test_results_and_errors_are_those_of_cel(text, pattern):
    values = {"text": text, "pattern": pattern}
    if isinstance(expected := OWN.eval(data=values).value(), str):
        with pytest.raises(ConditionFailed, match="invalid regular expression"):
            OURS.matches(values)
    else:
        assert OURS.matches(values) is expected


@pytest.mark.parametrize(
    "when",
    [
        r'action.matches(r"^\pL{1,20}$")',
        r'"é matches(" != "" && has(account.id) || matches (action, r"^\pL{1,20}$")',
        r'["(", r"^\pL{1,20}$"].exists(each, action.matches(each))',
    ],
)
def test_a_decision_compiles_no_pattern_that_the_rule_spells_out(when, monkeypatch):
    ruleset, asked, written = rules(when), [], patterns._written
    monkeypatch.setattr(patterns, "Pattern", None)
    monkeypatch.setattr(written[r"^\pL{1,20}$"], "search", lambda text: asked.append(text) or True)
    assert ruleset.evaluate({"action": "é1"}).matched
    assert asked == ["é1".encode()]


def test_a_large_pattern_that_is_built_for_each_decision_fails():
    (failed,) = rules(r'action.matches(action + r"\pL{1,64}")').evaluate({"action": "a"}).failed
    assert "too large" in failed.message


def test_a_new_file_is_refused_for_the_size_of_all_its_patterns():
    conditions = [rf'action.matches(r"\pL{{{300 + number}}}")' for number in range(3)]
    stored = rules(*conditions, is_new=False)
    with pytest.raises(InvalidRules, match=r"rule 'r2'.*1,000,000 instructions"):
        rules(*conditions)
    assert len(stored.evaluate({"action": "é" * 302}).matched) == 3
