"""One CEL expression that says yes or no, with bounds on its size and work. The library bounds its depth, at 32."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext.ext_strings import ExtStrings

from tracio.base.errors import OperatorError
from tracio.decisions.rules import patterns
from tracio.decisions.rules.steps import steps_of
from tracio.decisions.rules.tree import Expr, rewritten, tree_of

MAX_CONDITION_LENGTH = 4_096
MAX_CONDITION_STEPS = 20_000
MAX_PATTERNS_SIZE = 1_000_000  # RE2's instructions, of a condition or a file; `\pL` takes 1,200 for each repeat

# The library returns an error as its text. The last two are a field and an index of null.
_ABSENT = (
    "NOT_FOUND: Key not found in map",
    "UNKNOWN: No value with name",
    "INVALID_ARGUMENT: Applying SELECT to non-message type",
    "INVALID_ARGUMENT: Invalid container type: 'null_type'",
)
_CEL_OPERATORS = {"and": "&&", "or": "||", "not": "!", "=": "=="}


class InvalidCondition(OperatorError):
    """The text cannot be used, and the message says why."""


class ConditionFailed(Exception):
    """It could not be worked out for these values, for another cause than an absent field."""


class Condition:
    def __init__(
        self,
        text: str,
        variables: Collection[str],
        *,
        nullable: Collection[str] = (),
        is_new: bool = True,
        is_boolean: bool = True,
    ) -> None:
        """A text that is not new was accepted before, and is not judged again."""
        if len(text) > MAX_CONDITION_LENGTH:
            raise InvalidCondition(f"the condition is over {MAX_CONDITION_LENGTH:,} characters long")
        self.text = text
        self._environment = environment_of(frozenset(variables))
        self._expression = _compiled(text, variables)
        if is_boolean:
            require_boolean(self._expression)
        self.tree = tree_of(self._expression)
        self.steps = steps_of(self.tree)
        self.patterns = _patterns_of(self.tree, is_new)
        if is_new and self.steps > MAX_CONDITION_STEPS:
            raise InvalidCondition(
                f"the condition could take {self.steps:,} steps, and the limit is {MAX_CONDITION_STEPS:,}; "
                "use fewer loops inside loops, and fewer functions that lengthen a text"
            )
        # Null is to have no fields, so that `account == null`, `has(account.id)` and `"id" in account` all work.
        asked = [node.children[-1] for node in self.tree.walk() if node.kind == "has" or node.is_call("@in")]
        asked = [node for node in asked if node.kind == "variable" and node.name.lstrip(".") in nullable]
        source = rewritten(patterns.with_calls_renamed(text, self.tree), asked, r"(\g<0> == null ? {} : \g<0>)")
        if source != text:
            self._expression = _compiled(source, variables)

    def matches(self, values: Mapping[str, Any]) -> bool:
        """`values` is plain JSON data. Needing one that is absent is no match; all else raises ConditionFailed."""
        return self.holds_in(self._environment.Activation(values))

    def holds_in(self, activation: cel.Activation) -> bool:
        """Conditions over the same variables can share an activation, which converts each value once."""
        result, value = self._run(activation)
        if value is True or value is False or result is None:
            return bool(value)
        raise ConditionFailed(f"its result has the type {result.type().name().lower()}, and is not true or false")

    def value_in(self, activation: cel.Activation) -> Any:
        """For one that is not boolean. None if it needs a field that is absent."""
        result, value = self._run(activation)
        return result.plain_value() if result and isinstance(value, list | dict) else value

    def _run(self, activation: cel.Activation) -> tuple[cel.Value | None, Any]:
        try:
            result = self._expression.eval(activation)
            value = result.value()
        except (RuntimeError, ValueError, TypeError) as error:
            raise ConditionFailed(_plain(str(error))) from None
        if type(value) is not str or result.type() != cel.Type.ERROR:
            return result, value
        if value.startswith(_ABSENT):
            return None, None
        raise ConditionFailed(_plain(value).replace(f"{patterns.NAME}(", "matches("))


@cache
def environment_of(variables: frozenset[str]) -> cel.Env:
    return typed_environment(dict.fromkeys(variables, cel.Type.DYN))


def typed_environment(variables: dict[str, cel.Type]) -> cel.Env:
    return cel.NewEnv(variables=variables, functions=[patterns.FUNCTION], extensions=[ExtStrings()])


def _compiled(text: str, variables: Collection[str]) -> cel.Expression:
    try:
        return environment_of(frozenset(variables)).compile(text)
    except (TypeError, UnicodeError):  # half a surrogate pair, or an error that quotes half a character
        raise InvalidCondition("the condition has a character that CEL cannot read") from None
    except RuntimeError as error:
        raise InvalidCondition(_explained(str(error), text, variables)) from None


def require_boolean(expression: cel.Expression) -> None:
    if expression.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
        raise InvalidCondition(
            f"the result has the type {expression.return_type().name().lower()}, and is not true or false"
        )


def _patterns_of(tree: Expr, is_new: bool) -> set[patterns.Pattern]:
    found = set()
    try:
        for pattern in patterns.written_patterns(tree, is_new=is_new):
            found.add(pattern)
            if is_new:
                require_small_patterns(found)
    except patterns.InvalidPattern as error:
        raise InvalidCondition(str(error)) from None
    return found


def require_small_patterns(found: Iterable[patterns.Pattern]) -> None:
    if sum(each.size for each in found) > MAX_PATTERNS_SIZE:
        raise InvalidCondition(
            f"the regular expressions compile to over {MAX_PATTERNS_SIZE:,} instructions in all; "
            r"write `\pL+` for `\pL{1,255}`, and test the length with size()"
        )


def _explained(error: str, text: str, variables: Collection[str]) -> str:
    if "recursion limit" in error:
        return "the condition is nested more than 32 deep"
    if unknown := re.search(r"undeclared reference to '\.?(\w+)", error):
        close = get_close_matches(unknown[1].lower(), variables, 1)
        hint = f"did you mean `{close[0]}`?" if close else f"the variables are {', '.join(sorted(variables))}"
        return f"`{unknown[1]}` is an unknown variable or function; {hint}"
    if "Syntax error" in error:
        if foreign := re.search(r"\b(and|or|not)\b|(?<![=!<>])=(?!=)", re.sub("'.*?'|\".*?\"", "", text)):
            return f"{_plain(error)}; CEL has `{_CEL_OPERATORS[foreign[0]]}` for `{foreign[0]}`"
        if odd := re.search("[\xa0\u200b\u2018-\u201e]", text):
            return f"{_plain(error)}; it has a {unicodedata.name(odd[0]).lower()}, so type it again"
    return _plain(error)


def _plain(error: str) -> str:
    """Its first line, without the status code."""
    line = re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$", "", error.partition("\n")[0])
    return re.sub(r"^ERROR: <input>:(\d+):(\d+): (.*)", r"\3 (line \1, column \2 of the condition)", line)
