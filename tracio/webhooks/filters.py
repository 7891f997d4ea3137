"""A webhook's `--when`: a condition in CEL over what it would be sent."""

import json
from typing import Any

from tracio.decisions.rules import Condition, InvalidCondition
from tracio.decisions.rules.fields import Shape, fields_of, paths, require_fields
from tracio.decisions.shapes import Answer
from tracio.events.shapes import Event

_ANSWER_DEFAULTS = {"failed": [], "retry": False, "degraded": False}  # which the body leaves out


def condition_of(text: str, *, decisions: bool, is_new: bool = False) -> Condition:
    return Condition(text, _variables(decisions), nullable=["account", "visitor", "event"], is_new=is_new)


def check(text: str, *, decisions: bool) -> None:
    condition = condition_of(text, decisions=decisions, is_new=True)
    if any(path[:2] == ("event", "velocity") for path in paths(condition.tree)):
        raise InvalidCondition("a webhook has no `event.velocity`, which only a look-up of the event counts")
    require_fields(condition, _variables(decisions))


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


def _variables(decisions: bool) -> dict[str, Shape]:
    body: dict[str, Shape] = fields_of(Answer) if decisions else {"event": fields_of(Event)}
    return body | {"findings": [str]}
