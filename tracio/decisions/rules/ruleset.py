"""A file of rules: read, compiled and run."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from itertools import compress
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

import msgspec
from msgspec import Meta

from tracio.base.clock import DAY_MS
from tracio.base.errors import OperatorError
from tracio.base.user_files import read_text, read_toml, with_plain_line_ends
from tracio.decisions.rules.condition import Condition, InvalidCondition, require_small_patterns
from tracio.decisions.rules.counters import MAX_COUNTERS, MAX_ID_LENGTH, Counter, Definition, counter_of
from tracio.decisions.rules.fields import Use
from tracio.decisions.rules.inputs import condition_of
from tracio.decisions.rules.memory import Conditions, Inputs, uses_in

MAX_RULES = 200
MAX_RULES_BYTES = 65_536
MAX_RULES_STEPS = 100_000
MAX_MESSAGE_LENGTH = 500


class InvalidRules(OperatorError):
    """The message names the rule and the cause."""


class Rule(msgspec.Struct, frozen=True):
    id: Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]
    when: str
    then: Literal["review", "block"]
    message: Annotated[str, Meta(max_length=MAX_MESSAGE_LENGTH)] = ""
    shadow: bool = False
    always: bool = False


T = TypeVar("T", Rule, Definition)


class Outcome(NamedTuple):
    """Each in the file's order."""

    matched: list[Rule]
    shadow: list[Rule]  # these matched too, but decide nothing
    failed: list[Rule]  # with the cause as their `message`


_NOTHING = Outcome([], [], [])


class RuleSet:
    def __init__(self, compiled: Sequence[tuple[Rule, Condition]] = (), counters: Sequence[Counter] = ()) -> None:
        self.rules = [rule for rule, _ in compiled]
        self.counters = counters  # the file's own
        conditions = [condition for _, condition in compiled]
        self.uses = set[Use]().union(*map(uses_in, _expressions(conditions, counters)))
        self._all = self.rules, Conditions(conditions)
        always = [(rule, condition) for rule, condition in compiled if rule.always]
        self._always = [rule for rule, _ in always], Conditions([condition for _, condition in always])

    @classmethod
    def parse(cls, text: str, *, is_new: bool = True) -> Self:
        """A text that is not new was accepted before, perhaps by an earlier release that checked less."""
        tables = _tables(text, is_new)
        counters: dict[str, Counter] = {}
        compiled: dict[str, tuple[Rule, Condition]] = {}
        for kind, earlier in (("counter", counters), ("rule", compiled)):
            for number, table in enumerate(tables[kind], 1):
                name = f"{table['id']!r:.{MAX_ID_LENGTH + 2}}" if table.get("id") else f"number {number}"
                try:
                    given = _rule(table, is_new) if kind == "rule" else _definition(table)
                    if given.id in earlier:
                        raise InvalidRules(f"an earlier {kind} has the same id")
                    if isinstance(given, Rule):
                        compiled[given.id] = given, condition_of(given.when, is_new=is_new, counters=counters)
                    else:
                        counters[given.id] = counter_of(given, is_new=is_new)
                    if is_new:
                        _require_little_work(_expressions([each for _, each in compiled.values()], counters.values()))
                except (InvalidRules, InvalidCondition) as error:
                    raise InvalidRules(f"{kind} {name}: {error}") from None
        return cls(list(compiled.values()), list(counters.values()))

    def require_retention(self, days: int) -> None:
        """A counter is filled from the record, so it can reach no further back."""
        for counter in self.counters:
            if counter.windows[0][1] > days * DAY_MS:
                raise InvalidRules(f"counter {counter.id!r}: `window` is longer than the site's retention, {days}d")

    def evaluate(self, inputs: Inputs, *, trusted: bool = False) -> Outcome:
        rules, conditions = self._always if trusted else self._all
        if not any(results := conditions.results(inputs)):
            return _NOTHING
        outcome = Outcome([], [], [])
        for rule, result in compress(zip(rules, results, strict=True), results):
            if isinstance(result, str):
                outcome.failed.append(msgspec.structs.replace(rule, message=result[:MAX_MESSAGE_LENGTH]))
            else:
                (outcome.shadow if rule.shadow else outcome.matched).append(rule)
        return outcome


def read_rules(path: str) -> tuple[str, RuleSet]:
    """A file's text, to be stored, and its rules."""
    text = with_plain_line_ends(read_text(path, 2 * MAX_RULES_BYTES))  # UTF-16 takes twice the room
    try:
        return text, RuleSet.parse(text)
    except InvalidRules as error:
        raise InvalidRules(f"{path}: {error}") from None


def _expressions(conditions: list[Condition], counters: Iterable[Counter]) -> list[Condition]:
    return conditions + [each for counter in counters for each in counter.expressions]


def _require_little_work(conditions: Sequence[Condition]) -> None:
    if sum(each.steps for each in conditions) > MAX_RULES_STEPS:
        raise InvalidRules(f"with it, the rules could take over {MAX_RULES_STEPS:,} steps; use fewer loops")
    require_small_patterns({pattern for each in conditions for pattern in each.patterns})


def _tables(text: str, is_new: bool) -> dict[str, list[dict[str, Any]]]:
    if len(text.encode(errors="replace")) > MAX_RULES_BYTES:
        raise InvalidRules(f"the file is over {MAX_RULES_BYTES:,} bytes long")
    try:
        document = read_toml("the file", text)
    except OperatorError as error:
        raise InvalidRules(str(error)) from None
    by_kind = {kind: document.pop(kind, []) for kind in ("rule", "counter")}
    for key in document:
        raise InvalidRules(f"{key!r} stands outside any rule; start each rule with the line [[rule]]")
    for (kind, tables), most in zip(by_kind.items(), (MAX_RULES, MAX_COUNTERS), strict=True):
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise InvalidRules(f"start each {kind} with the line [[{kind}]], with two pairs of brackets")
        if len(tables) > most:
            raise InvalidRules(f"the file has {len(tables):,} {kind}s, and the limit is {most}")
    if is_new and not any(by_kind.values()):
        raise InvalidRules("the file has no rules; to remove all of a site's rules, run `tracio rules clear`")
    return by_kind


def _rule(table: dict[str, Any], is_new: bool) -> Rule:
    _require_keys(table, Rule.__struct_fields__ if is_new else table)
    then = str(table.get("then", "")).strip().lower()
    if then not in ("review", "block"):
        raise InvalidRules('`then` must be "review" or "block"' + (f", not {table['then']!r}" if then else ""))
    rule = _converted(table | {"then": then}, Rule)
    return msgspec.structs.replace(rule, message=rule.message or f"The rule {rule.id} matched.")


def _definition(table: dict[str, Any]) -> Definition:
    _require_keys(table, Definition.__struct_fields__)
    return _converted(table, Definition)


def _require_keys(table: dict[str, Any], keys: Collection[str]) -> None:
    for key in table:
        if key not in keys:
            close = get_close_matches(key.lower(), keys, 1)
            hint = f"did you mean `{close[0]}`?" if close else f"the keys are {', '.join(keys)}"
            raise InvalidRules(f"{key!r} is an unknown key; {hint}")


def _converted(table: dict[str, Any], shape: type[T]) -> T:
    try:
        given = msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        raise InvalidRules(str(error).replace("$.", "").replace("Object missing", "it lacks the")) from None
    if not given.id.isprintable():
        raise InvalidRules("an id is printable text")
    return given
