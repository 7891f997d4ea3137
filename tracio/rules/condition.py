"""One CEL expression that says yes or no, with bounds on its size and work. The library bounds its depth, at 32."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any

from cel_expr_python import cel

from tracio.errors import OperatorError
from tracio.rules import tokens

MAX_CONDITION_LENGTH = 4_096
MAX_CONDITION_STEPS = 20_000

# The library returns an error as its text. The last is a field of null.
_ABSENT = (
    "NOT_FOUND: Key not found in map",
    "UNKNOWN: No value with name",
    "INVALID_ARGUMENT: Applying SELECT to non-message type",
)
_HABITS = {"and": "&&", "or": "||", "not": "!", "=": "=="}


class InvalidCondition(OperatorError):
    """The text cannot be used, and the message says why."""


class ConditionFailed(Exception):
    """It could not be worked out for these values, for another cause than an absent field."""


class Condition:
    def __init__(self, text: str, variables: Collection[str]) -> None:
        if len(text) > MAX_CONDITION_LENGTH:
            raise InvalidCondition(f"the condition is over {MAX_CONDITION_LENGTH:,} characters long")
        self.text = text
        self._environment = environment_of(frozenset(variables))
        self._expression = compiled(self._environment, text, variables)
        self.tokens = tokens.tokens_of(text)
        self.steps = tokens.steps(self.tokens)
        if self.steps > MAX_CONDITION_STEPS:
            raise InvalidCondition(
                f"the condition could take {self.steps:,} steps, and the limit is {MAX_CONDITION_STEPS:,}; "
                "use fewer loops inside loops"
            )
        for pattern in tokens.patterns(self.tokens):
            if isinstance(error := compiled(self._environment, f"''.matches({pattern})").eval().value(), str):
                raise InvalidCondition(_plain(error))

    def matches(self, values: Mapping[str, Any]) -> bool:
        """`values` is plain JSON data. Needing one that is absent is no match; all else raises ConditionFailed."""
        return self.holds_in(self._environment.Activation(values))

    def holds_in(self, activation: cel.Activation) -> bool:
        """Conditions over the same variables can share an activation, which converts each value once."""
        try:
            result = self._expression.eval(activation)
            value = result.value()
        except (RuntimeError, ValueError, TypeError) as error:
            raise ConditionFailed(_plain(str(error))) from None
        if value is True or value is False:
            return value
        if result.type() != cel.Type.ERROR:
            raise ConditionFailed(f"its result has the type {result.type().name().lower()}, and is not true or false")
        if value.startswith(_ABSENT):
            return False
        raise ConditionFailed(_plain(value))


@cache
def environment_of(variables: frozenset[str]) -> cel.Env:
    return cel.NewEnv(variables=dict.fromkeys(variables, cel.Type.DYN))


def compiled(environment: cel.Env, text: str, variables: Collection[str] = ()) -> cel.Expression:
    """`variables` are those to suggest."""
    try:
        expression = environment.compile(text)
    except (TypeError, UnicodeError):  # half a surrogate pair, or an error that quotes half a character
        raise InvalidCondition("the condition has a character that CEL cannot read") from None
    except RuntimeError as error:
        raise InvalidCondition(_explained(str(error), text, variables)) from None
    if expression.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
        raise InvalidCondition(
            f"the result has the type {expression.return_type().name().lower()}, and is not true or false"
        )
    return expression


def _explained(error: str, text: str, variables: Collection[str]) -> str:
    if "recursion limit" in error:
        return "the condition is nested more than 32 deep"
    if unknown := re.search(r"undeclared reference to '\.?(\w+)", error):
        close = get_close_matches(unknown[1].lower(), variables, 1)
        hint = f"did you mean `{close[0]}`?" if close else f"the variables are {', '.join(sorted(variables))}"
        return f"`{unknown[1]}` is an unknown variable or function; {hint}"
    if "Syntax error" in error:
        for token in tokens.tokens_of(text):
            if token in _HABITS:
                return f"{_plain(error)}; CEL has `{_HABITS[token]}` for `{token}`"
        if odd := re.search("[\xa0\u200b\u2018-\u201e]", text):
            return f"{_plain(error)}; it has a {unicodedata.name(odd[0]).lower()}, so type it again"
    return _plain(error)


def _plain(error: str) -> str:
    """Its first line, without the status code."""
    line = re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$", "", error.partition("\n")[0])
    return re.sub(r"^ERROR: <input>:(\d+):(\d+): (.*)", r"\3 (line \1, column \2 of the condition)", line)
