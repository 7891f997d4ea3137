"""A webhook's `--when`: a condition in CEL over what it would be sent."""

import json
from difflib import get_close_matches
from typing import Any

from msgspec import inspect

from tracio.events.shapes import Event
from tracio.rules import Condition, InvalidCondition, tokens

EVENT_VARIABLES = ("event", "findings")
DECISION_VARIABLES = (
    *EVENT_VARIABLES,
    *("decision", "reasons", "shadow", "first_use", "retry", "degraded", "action", "linked_id", "visitor", "account"),
)


def condition_of(text: str, *, decisions: bool) -> Condition:
    return Condition(text, DECISION_VARIABLES if decisions else EVENT_VARIABLES)


def check(text: str, *, decisions: bool) -> None:
    """Also refuses a field that no event has, since the webhook would then be silent for good."""
    for variable, *names in tokens.paths(condition_of(text, decisions=decisions).tokens):
        if [variable, *names[:1]] == ["event", "velocity"]:
            raise InvalidCondition("a webhook has no `event.velocity`, which only a look-up of the event counts")
        if variable == "event":
            _check_path(variable, inspect.type_info(Event), names)


def values_of(body: bytes, *, is_decision: bool) -> dict[str, Any]:
    document = json.loads(body)
    values: dict[str, Any] = document if is_decision else {"event": document}
    risk = (values.get("event") or {}).get("tracio", {}).get("risk", [])
    return values | {"findings": [finding["code"] for finding in risk]}


def _check_path(parent: str, shape: inspect.Type, names: list[str]) -> None:
    if isinstance(shape, inspect.UnionType):  # with None
        shape = shape.types[0]
    if not names or not isinstance(shape, inspect.StructType):
        return
    name, fields = names[0], {field.encode_name: field.type for field in shape.fields}
    if name not in fields:
        close = get_close_matches(name.lower(), fields, 1)
        hint = f"did you mean `{parent}.{close[0]}`?" if close else f"it has {', '.join(fields)}"
        raise InvalidCondition(f"`{parent}` has no field `{name}`; {hint}")
    _check_path(f"{parent}.{name}", fields[name], names[1:])
