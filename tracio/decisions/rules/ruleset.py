"""A file of rules: read, compiled and run."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from itertools import compress
from typing import Annotated, Any, Literal, NamedTuple, Self

import msgspec
from msgspec import Meta

from tracio.base.errors import OperatorError
from tracio.base.user_files import read_text, read_toml, with_plain_line_ends
from tracio.decisions.rules.condition import Condition, InvalidCondition, require_small_patterns
from tracio.decisions.rules.inputs import condition_of
from tracio.decisions.rules.memory import Conditions

MAX_RULES = 200
MAX_RULES_BYTES = 65_536
MAX_RULES_STEPS = 100_000
MAX_ID_LENGTH = 100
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


class Outcome(NamedTuple):
    """Each in the file's order."""

    matched: list[Rule]
    shadow: list[Rule]  # these matched too, but decide nothing
    failed: list[Rule]  # with the cause as their `message`


class RuleSet:
    def __init__(self, compiled: Sequence[tuple[Rule, Condition]] = ()) -> None:
        self.rules = [rule for rule, _ in compiled]
        self._all = self.rules, Conditions([condition for _, condition in compiled])
        always = [(rule, condition) for rule, condition in compiled if rule.always]
        self._always = [rule for rule, _ in always], Conditions([condition for _, condition in always])

    @classmethod
    def parse(cls, text: str, *, is_new: bool = True) -> Self:
        """A text that is not new was accepted before, perhaps by an earlier release that checked less."""
        compiled: dict[str, tuple[Rule, Condition]] = {}
        for number, table in enumerate(_tables(text, is_new), 1):
            name = f"rule {table['id']!r:.{MAX_ID_LENGTH + 2}}" if table.get("id") else f"rule number {number}"
            try:
                rule = _rule(table, is_new)
                if rule.id in compiled:
                    raise InvalidRules("an earlier rule has the same id")
                compiled[rule.id] = rule, condition_of(rule.when, is_new=is_new)
                if is_new:
                    _require_little_work([condition for _, condition in compiled.values()])
            except (InvalidRules, InvalidCondition) as error:
                raise InvalidRules(f"{name}: {error}") from None
        return cls(list(compiled.values()))

    def evaluate(self, inputs: Mapping[str, Any], *, trusted: bool = False, budget_s: float | None = None) -> Outcome:
        """Once CEL has used `budget_s` of CPU time, the rules that still need it fail. None is interrupted."""
        outcome = Outcome([], [], [])
        rules, conditions = self._always if trusted else self._all
        results = conditions.results({"account": None, "email": None, "facts": {}, **inputs}, budget_s)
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


def _require_little_work(conditions: Sequence[Condition]) -> None:
    if sum(each.steps for each in conditions) > MAX_RULES_STEPS:
        raise InvalidRules(f"with it, the rules could take over {MAX_RULES_STEPS:,} steps; use fewer loops")
    require_small_patterns({pattern for each in conditions for pattern in each.patterns})


def _tables(text: str, is_new: bool) -> list[dict[str, Any]]:
    if len(text.encode(errors="replace")) > MAX_RULES_BYTES:
        raise InvalidRules(f"the file is over {MAX_RULES_BYTES:,} bytes long")
    try:
        document = read_toml("the file", text)
    except OperatorError as error:
        raise InvalidRules(str(error)) from None
    tables = document.pop("rule", [])
    for key in document:
        raise InvalidRules(f"{key!r} stands outside any rule; start each rule with the line [[rule]]")
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InvalidRules("start each rule with the line [[rule]], with two pairs of brackets")
    if is_new and not tables:
        raise InvalidRules("the file has no rules; to remove all of a site's rules, run `tracio rules clear`")
    if len(tables) > MAX_RULES:
        raise InvalidRules(f"the file has {len(tables):,} rules, and the limit is {MAX_RULES}")
    return tables


def _rule(table: dict[str, Any], is_new: bool) -> Rule:
    keys = Rule.__struct_fields__
    for key in table:
        if is_new and key not in keys:
            close = get_close_matches(key.lower(), keys, 1)
            hint = f"did you mean `{close[0]}`?" if close else f"the keys are {', '.join(keys)}"
            raise InvalidRules(f"{key!r} is an unknown key; {hint}")
    then = str(table.get("then", "")).strip().lower()
    if then not in ("review", "block"):
        raise InvalidRules('`then` must be "review" or "block"' + (f", not {table['then']!r}" if then else ""))
    try:
        rule = msgspec.convert(table | {"then": then}, Rule)
    except msgspec.ValidationError as error:
        raise InvalidRules(str(error).replace("$.", "").replace("Object missing", "it lacks the")) from None
    if not rule.id.isprintable():
        raise InvalidRules("an id is printable text")
    return msgspec.structs.replace(rule, message=rule.message or f"The rule {rule.id} matched.")
