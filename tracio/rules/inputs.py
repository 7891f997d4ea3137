"""What a rule can see, and the mistakes that this reveals before a rule is ever run."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from typing import TypeAlias

from cel_expr_python import cel

from tracio.rules import tokens
from tracio.rules.condition import Condition, InvalidCondition, compiled

Shape: TypeAlias = "dict[str, Shape] | type"

MISSPELT_FROM = 0.75  # how like a known name an unknown one must be

# The checker would refuse these, which run well: has() of a typed field, null, and a fraction beside a whole number.
_UNTYPED = r"has\s*\([\w\s.]*\)|null\b|\d*\.\d+(?:[eE][+-]?\d+)?|\d+(?:[eE][+-]?\d+|[uU])"

_WINDOWS: Shape = {"five_minutes": int, "one_hour": int, "one_day": int}
_COUNTS: dict[str, Shape] = {"decisions": _WINDOWS, "recent_accounts": _WINDOWS}
_ADDRESS: Shape = {"address": str, "asn": str, "datacenter_result": bool, "geolocation": {"country_code": str}}
INPUTS: dict[str, Shape] = {
    "action": str,
    "visitor": {"id": str, "accounts": int, "related_accounts": int, **_COUNTS},
    "account": {"id": str, "new_device": bool, "devices": int},
    "address": _COUNTS,
    "network": _COUNTS,
    "findings": list,
    "event": {
        "event_id": str,
        "timestamp": int,
        "ip_address": str,
        "replayed": bool,
        "identification": {
            "visitor_id": str,
            "visitor_found": bool,
            "confidence": {"score": float},
            "first_seen_at": int,
        },
        "suspect_score": int,
        "bot": str,
        "bot_type": str,
        "tampering": bool,
        "virtual_machine": bool,
        "incognito": bool,
        "privacy_settings": bool,
        "developer_tools": bool,
        "high_activity_device": bool,
        "vpn": bool,
        "vpn_methods": {"timezone_mismatch": bool, "public_vpn": bool, "relay": bool},
        "ip_blocklist": {"tor_node": bool},
        "ip_info": {"v4": _ADDRESS, "v6": _ADDRESS},
        "tracio": {"match": str, "degraded": bool, "risk": list},
    },
}


def review(condition: Condition) -> list[str]:
    """Refuses a misspelt field and a comparison that cannot hold. Returns warnings of other unknown fields."""
    warnings = [warning for path in tokens.paths(condition.tokens) if (warning := _check_path(path))]
    try:
        compiled(_typed_environment(), tokens.rewritten(condition.text, _UNTYPED, "dyn({})"))
    except InvalidCondition as error:
        raise InvalidCondition(f"the types do not fit: {str(error).partition(' (line ')[0]}") from None
    return warnings


def condition_of(text: str) -> Condition:
    """An account that is absent is null, so that both `account == null` and `!has(account.id)` can be asked."""
    condition = Condition(text, INPUTS)
    guarded = tokens.rewritten(text, r"has\s*\(\s*account\s*\.\s*\w+\s*\)", "(account != null && {})")
    return condition if guarded == text else Condition(guarded, INPUTS)


def _check_path(path: list[str]) -> str:
    shape: Shape = INPUTS
    for depth, name in enumerate(path if path[0] in INPUTS else ()):
        parent = ".".join(path[:depth])
        if not isinstance(shape, dict):
            raise InvalidCondition(f"`{parent}` has no fields, so `{parent}.{name}` can never be there")
        if name not in shape:
            for close in get_close_matches(name.lower(), shape, 1, MISSPELT_FROM):
                raise InvalidCondition(f"`{parent}` has no field `{name}`; did you mean `{parent}.{close}`?")
            elsewhere = [known for known, _ in _fields(INPUTS) if known.endswith(f".{name}")]
            hint = f"did you mean `{elsewhere[0]}`?" if elsewhere else f"`{parent}` has {', '.join(shape)}"
            return f"rules never see `{parent}.{name}`, so it is always absent; {hint}"
        shape = shape[name]
    return ""


def _fields(shape: dict[str, Shape], prefix: str = "") -> Iterator[tuple[str, Shape]]:
    for name, inner in shape.items():
        yield prefix + name, inner
        if isinstance(inner, dict):
            yield from _fields(inner, f"{prefix}{name}.")


@cache
def _typed_environment() -> cel.Env:
    """CEL reads `a.b` as one variable if there is one. A float stays untyped, or `score < 1` would be refused."""
    types = {str: cel.Type.STRING, bool: cel.Type.BOOL, int: cel.Type.INT, list: cel.Type.LIST, float: cel.Type.DYN}
    declared = {name: types[shape] for name, shape in _fields(INPUTS) if not isinstance(shape, dict)}
    return cel.NewEnv(variables=dict.fromkeys(INPUTS, cel.Type.DYN) | declared)
