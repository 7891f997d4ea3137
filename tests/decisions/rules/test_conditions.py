"""Conditions: what matches, what fails, and what is refused."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracio.decisions.rules import Condition, ConditionFailed, InvalidCondition

VALUES = {"event": {"score": 7, "confidence": 0.9, "name": "é", "nothing": None, "risk": [{"code": "a"}]}}


def matches(text):
    return Condition(text, ["event", "action"]).matches(VALUES)


@pytest.mark.parametrize(
    "text",
    [
        "event.vpn || true",
        "true || action == 'a'",
        "!(event.vpn && false)",
        "!has(event.vpn) && has(event.score)",
        "event.score > 6.5 && event.score == 7.0 && event.confidence < 1",
        "size(event.name) == 1",
        "' A@b.C '.trim().lowerAscii().split('@')[1] == 'b.c' && 'a-b'.replace('-', '').upperAscii() == 'AB'",
        "(event.name + 'ab').substring(1).charAt(1) == 'b' && event.name.indexOf('é') == 0",
        "'%s:%d'.format([event.name, event.score]).split(':').exists(part, part.matches('^7$'))",
        "event.risk.map(each, each.code.upperAscii()).join(',') == 'A'",
        "event.name" + ".replace('.', '')" * 10 + " == 'é'",
        "event.risk.exists(each, each.code.matches('^a$'))",
        " || ".join(f"event.score == {number}" for number in range(150)),
        f"{list(range(500))}.exists(each, each == event.score)",
    ],
    ids=lambda text: text[:40],
)
def test_these_match(text):
    assert matches(text) is True


@pytest.mark.parametrize(
    "text",
    [
        *("event.vpn", "!event.vpn", "event.vpn || false", "action != 'a'", "event.a.b > 1", "event.nothing.id == 1"),
        *("!event['vpn']", "event.nothing['id'] != 1", "event['nothing'][0].id != 1"),
        *("action.lowerAscii() != 'a'", "event.name.replace('a', action) != 'a'", "'%s'.format([event.vpn]) != ''"),
    ],
)
def test_needing_an_absent_field_is_no_match(text):
    assert matches(text) is False


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("event.score / 0 > 1", "divide by zero"),
        ("event.score > 'a'", "No matching overloads"),
        ("event.score * 9223372036854775807 > 1", "overflow"),
        ("event.risk[1].code == 'a'", "Index error"),
        ("event.name", "type string"),
        ("'a'.matches(event.name + '(')", "regular expression"),
    ],
)
def test_any_other_failure_is_raised(text, cause):
    with pytest.raises(ConditionFailed, match=cause):
        matches(text)


@pytest.mark.parametrize("value", [2**70, "\ud800", object()], ids=["huge", "surrogate", "object"])
def test_a_value_that_cel_cannot_hold_fails_and_spoils_nothing(value):
    condition = Condition("event.a == 1", ["event"])
    with pytest.raises(ConditionFailed):
        condition.matches({"event": {"a": value}})
    assert condition.matches({"event": {"a": 1}})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("event.score >", "Syntax error.*column 14"),
        ("event.a and event.b", "CEL has `&&` for `and`"),
        ("action = 'a'", "CEL has `==` for `=`"),
        ("action == “a”", "left double quotation mark"),
        ("evnt.vpn", "did you mean `event`"),
        ("open('a')", "`open` is an unknown variable or function"),
        ("1 + 1", "type int"),
        ("event.name.matches('(')", "regular expression"),
        ("'\ud800' == action", "cannot read"),
        ("true || " * 600 + "true", "over 4,096 characters"),
        ("(" * 2000 + "true" + ")" * 2000, "32 deep"),
        ("event" + ".a" * 2000, "32 deep"),
        ("1" + "+1" * 2000 + " > 0", "32 deep"),
        ("[1, 2].all(a, " * 5 + "true" + ")" * 5, "steps"),
        (f"{list(range(99))}.all(a, {list(range(99))}.all(b, a + b >= 0))", "steps"),
        (f"[{list(range(300))}].all(a, a.all(b, a.all(c, true)))", "steps"),
        ("['aa']" + ".map(a, a + a + a + a)" * 12 + " == []", "steps"),
        ("action" + ".replace('', action)" * 3 + " == ''", "lengthen a text"),
        ("action" + ".split('').join(action)" * 3 + " == ''", "lengthen a text"),
        ("[action.replace('', action)].all(a, a.replace('a', a) == '')", "lengthen a text"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_these_are_refused(text, cause):
    with pytest.raises(InvalidCondition, match=cause):
        Condition(text, ["event", "action"])


PIECES = [
    *"event action . ( ) [ ] { } , ? : ! - + * / % && || == < in has map all matches size x score risk name".split(),  # noqa: SIM905
    *("1", "1.5", "null", "true", "'a'", 'r"\\"', "'''", "b'\\xff'", "// )\n", "`a`", "é"),
]


@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=12).map(" ".join))
def test_any_text_gives_an_answer_or_a_typed_error(text):
    with contextlib.suppress(InvalidCondition, ConditionFailed):
        assert matches(text) in (True, False)
