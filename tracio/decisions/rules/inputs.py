"""What a rule can see, and the mistakes that this reveals before a rule is ever run."""

import re
from collections.abc import Collection
from functools import cache

from cel_expr_python import cel

from tracio._core.events.table import InVerdict
from tracio.decisions.rules.condition import Condition, InvalidCondition, require_boolean, typed_environment
from tracio.decisions.rules.fields import Shape, fields_of, flattened, require_fields
from tracio.decisions.rules.tree import rewritten
from tracio.decisions.shapes import AccountFacts, BriefEvent, Counts, EmailFacts, VisitorFacts
from tracio.events.shapes import Geolocation

# The checker refuses these, which run well: null, and a fraction beside a whole number. The first follows another.
_NUMBER = "(u?int|double)"
_RUNS_WELL = re.compile(
    rf"\*error\*|null_type|'(_[=!<>]=?_|@in|_\?_:_)' applied to '\((bool, )?{_NUMBER}, (list\(|map\()?{_NUMBER}"
)

_FILLED_AFTER_RULES = {"linked_id", "linked_id_source"}
_PLACE_COLUMNS = {"timezone": "place_timezone", "accuracy_radius": "accuracy_km"}  # where the names differ
_ONLY_IN_CLICKHOUSE = {
    name
    for name in ("asn_name", *Geolocation.__struct_fields__)
    if _PLACE_COLUMNS.get(name, name) not in InVerdict.__struct_fields__
}

INPUTS: dict[str, Shape] = {
    "action": str,
    "visitor": fields_of(VisitorFacts) | fields_of(Counts),
    "account": {"id": str, **fields_of(AccountFacts)},
    "ip_address": str,
    "address": {"id": str, **fields_of(Counts)},
    "network": {"id": str, **fields_of(Counts)},
    "counters": {},  # those of the file
    "email": fields_of(EmailFacts),
    "facts": object,
    "findings": [str],
    "event": fields_of(BriefEvent, without=_FILLED_AFTER_RULES | _ONLY_IN_CLICKHOUSE),
}


def condition_of(
    text: str, *, is_new: bool = False, counters: Collection[str] = (), is_boolean: bool = True
) -> Condition:
    """A new one is also refused for a field that cannot exist, or a comparison that cannot hold."""
    nullable = "account", "visitor", "event", "email"
    condition = Condition(text, INPUTS, nullable=nullable, is_new=is_new, is_boolean=is_boolean)
    if is_new:
        require_fields(condition, INPUTS | {"counters": dict.fromkeys(counters, float)})
        _require_fitting_types(condition, is_boolean)
    return condition


def _require_fitting_types(condition: Condition, is_boolean: bool) -> None:
    """The checker gives has() of a typed field that field's type, so there the variable is made untyped."""
    tests = (node for node in condition.tree.walk() if node.kind == "has")
    tested = [node for test in tests for node in test.walk() if node.kind == "variable" and node.name != "@result"]
    try:
        typed = _typed_environment().compile(rewritten(condition.text, tested, r"dyn(\g<0>)"))
        if is_boolean:
            require_boolean(typed)
    except RuntimeError as error:
        for fault in re.findall(r"ERROR: <input>:\d+:\d+: (.*)", str(error)):
            if not _RUNS_WELL.search(fault):
                raise InvalidCondition(f"the types do not fit: {fault}") from None


@cache
def _typed_environment() -> cel.Env:
    """CEL reads `a.b` as one variable if there is one."""
    types = {str: cel.Type.STRING, bool: cel.Type.BOOL, int: cel.Type.INT}
    declared = {
        name: cel.Type.LIST if isinstance(shape, list) else types.get(shape, cel.Type.DYN)
        for name, shape in flattened(INPUTS)
        if not isinstance(shape, dict)
    }
    return typed_environment(dict.fromkeys(INPUTS, cel.Type.DYN) | declared)
