"""What a file of rules counts: its own counters, and those of the built-in ones that its rules read."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from tracio._core.decisions.values import value_at
from tracio.base.clock import DAY_MS, HOUR_MS
from tracio.decisions.rules.condition import Condition, InvalidCondition
from tracio.decisions.rules.fields import Use, path_of
from tracio.decisions.rules.inputs import condition_of
from tracio.decisions.rules.memory import Inputs, activation_of, uses_in
from tracio.decisions.shapes import Counts

MAX_COUNTERS = 32
MAX_ID_LENGTH = 100
MINUTE_MS = 60_000

SUBJECTS = ("visitor", "address", "network")  # of the built-in counters

_BUILT_IN_WINDOWS = {"one_day": DAY_MS, "one_hour": HOUR_MS, "five_minutes": 5 * MINUTE_MS}
_UNITS_MS = {"s": 1_000, "m": MINUTE_MS, "h": HOUR_MS, "d": DAY_MS, "w": 7 * DAY_MS}
_COUNTS = [("counters",), *((subject, name) for subject in SUBJECTS for name in Counts.__annotations__)]
_READ_WITH_COUNTS = [
    *(("account", name) for name in ("new_device", "devices", "familiar", "known")),
    *(("email", "accounts"), ("visitor", "fraud_accounts")),
]

Field = tuple[str, ...]


class Definition(msgspec.Struct, frozen=True):
    """As the file has it."""

    id: Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]
    by: str
    window: str
    distinct: str | None = None
    sum: str | None = None
    when: str | None = None


class Value:
    """A CEL expression. Most are nothing but a field or a list of fields, which needs no CEL."""

    def __init__(self, expression: Condition) -> None:
        self.expression, tree = expression, expression.tree
        self._fields = [use.field for use in uses_in(expression)]
        is_list = tree.kind == "collection" and expression.text.lstrip().startswith("[")
        paths = [() if node.kind == "has" else path_of(node) for node in (tree.children if is_list else [tree])]
        plain = [field for path in paths for field in set(self._fields) if field == path]
        self.field = plain[0] if plain and not is_list else None
        self._listed = plain if is_list and len(plain) == len(paths) else []

    def of(self, inputs: Inputs) -> Any:
        """None if it is absent. Raises ConditionFailed."""
        if not self._listed:
            return self.expression.value_in(activation_of(inputs, self._fields))
        values = [value_at(inputs, field) for field in self._listed]
        return None if None in values else values


class Counter(NamedTuple):
    id: str
    by: Value
    distinct: Value | None
    sum: Value | None
    when: Condition | None
    windows: list[tuple[Field, int]]  # where rules see each, and its milliseconds; the longest first

    @property
    def expressions(self) -> list[Condition]:
        values = [value.expression for value in (self.by, self.distinct, self.sum) if value]
        return [*values, self.when] if self.when else values

    @property
    def is_late(self) -> bool:
        """Whether it needs what is otherwise read in the same round trip."""
        return _reads_any(self, _READ_WITH_COUNTS)


def counter_of(given: Definition, *, is_new: bool) -> Counter:
    """Raises InvalidCondition."""
    if given.distinct is not None and given.sum is not None:
        raise InvalidCondition("it has both `distinct` and `sum`; make it two counters")

    def compiled(key: str, text: str) -> Condition:
        try:
            if re.search(r"(?<![\w.\"'])counters\b", text):
                raise InvalidCondition("a counter cannot read another")
            return condition_of(text, is_new=is_new, is_boolean=key == "when")
        except InvalidCondition as error:
            raise InvalidCondition(f"`{key}`: {error}") from None

    counter = Counter(
        id=given.id,
        by=Value(compiled("by", given.by)),
        distinct=None if given.distinct is None else Value(compiled("distinct", given.distinct)),
        sum=None if given.sum is None else Value(compiled("sum", given.sum)),
        when=None if given.when is None else compiled("when", given.when),
        windows=[(("counters", given.id), _window_ms(given.window))],
    )
    if _reads_any(counter, _COUNTS):
        raise InvalidCondition("a counter cannot read a count, nor all of `visitor`, `address` or `network`")
    return counter


def built_in_counters(uses: Collection[Use]) -> Iterator[Counter]:
    for subject in SUBJECTS:
        for name, distinct in (("decisions", None), ("recent_accounts", _built_in("account.id"))):
            windows = [((subject, name, window), ms) for window, ms in _BUILT_IN_WINDOWS.items()]
            if read := [each for each in windows if any(_reads(use, each[0]) for use in uses)]:
                yield Counter(f"{subject}.{name}", _built_in(f"{subject}.id"), distinct, None, None, [*read])


@cache
def _built_in(field: str) -> Value:
    return Value(condition_of(field, is_boolean=False))


def _reads_any(counter: Counter, fields: list[Any]) -> bool:
    return any(_reads(use, field) for each in counter.expressions for use in uses_in(each) for field in fields)


def _reads(use: Use, field: Field) -> bool:
    """`visitor != null` reads nothing of the visitor."""
    is_shallow = len(use.field) == 1 < len(field) and use.bounds is not None
    return use.field[: len(field)] == field[: len(use.field)] and not is_shallow


def _window_ms(text: str) -> int:
    found = re.fullmatch(r"\s*([0-9]{1,9}) ?([smhdw])\s*", text)
    if found is None or (window_ms := int(found[1]) * _UNITS_MS[found[2]]) < MINUTE_MS:
        raise InvalidCondition(f'`window` must be a minute or more, as in "10m", "1h" or "30d", not {text!r:.40}')
    return window_ms
