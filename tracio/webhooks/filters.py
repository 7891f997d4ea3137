"""A webhook's `--when`: a condition in CEL over what it would be sent."""

import json
from difflib import get_close_matches
from typing import Any

from msgspec import inspect

from tracio.decisions.shapes import Answer
from tracio.events.shapes import Event
from tracio.rules import Condition, InvalidCondition, tokens

_ANSWER_DEFAULTS = {"failed": [], "retry": False, "degraded": False}  # which the body leaves out


def condition_of(text: str, *, decisions: bool) -> Condition:
    return Condition(text, _variables(decisions))


def check(text: str, *, decisions: bool) -> None:
    """Also refuses a field that no body has, since the webhook would then be silent for good."""
    variables = _variables(decisions)
    for variable, *names in tokens.paths(condition_of(text, decisions=decisions).tokens):
        if [variable, *names[:1]] == ["event", "velocity"]:
            raise InvalidCondition("a webhook has no `event.velocity`, which only a look-up of the event counts")
        if variable in variables:
            _check_path(variable, variables[variable], names)


def values_of(body: bytes, *, is_decision: bool) -> dict[str, Any]:
    """CEL refuses a whole event over one value that it lacks, so a browser could hide from a filter by its tags."""
    if b"\\ud" in body.lower():  # perhaps half a surrogate pair
        body = json.dumps(json.loads(body), ensure_ascii=False).encode(errors="replace")
    document = json.loads(body, parse_int=_number)
    values: dict[str, Any] = _ANSWER_DEFAULTS | document if is_decision else {"event": document}
    risk = (values.get("event") or {}).get("tracio", {}).get("risk", [])
    return values | {"findings": [finding["code"] for finding in risk]}


def _number(digits: str) -> int | float:
    return int(digits) if abs(int(digits)) < 2**63 else float(digits)


def _variables(decisions: bool) -> dict[str, inspect.Type]:
    body = _fields(inspect.type_info(Answer)) if decisions else {"event": inspect.type_info(Event)}
    return body | {"findings": inspect.type_info(list[str])}


def _fields(shape: inspect.Type) -> dict[str, inspect.Type]:
    """Empty unless it is an object with fixed fields."""
    while isinstance(shape, inspect.UnionType | inspect.Metadata):
        shape = shape.type if isinstance(shape, inspect.Metadata) else shape.types[0]  # the other is None
    return {field.encode_name: field.type for field in shape.fields} if isinstance(shape, inspect.StructType) else {}


def _check_path(parent: str, shape: inspect.Type, names: list[str]) -> None:
    if not names or not (fields := _fields(shape)):
        return
    if (name := names[0]) not in fields:
        close = get_close_matches(name.lower(), fields, 1)
        hint = f"did you mean `{parent}.{close[0]}`?" if close else f"it has {', '.join(fields)}"
        raise InvalidCondition(f"`{parent}` has no field `{name}`; {hint}")
    _check_path(f"{parent}.{name}", fields[name], names[1:])
