"""The fields that a condition names, and whether they can exist."""

from collections.abc import Container, Iterator, Mapping
from difflib import get_close_matches
from enum import Enum
from itertools import takewhile
from typing import Any, NamedTuple, TypeAlias

from msgspec import inspect

from tracio.decisions.rules.condition import Condition, InvalidCondition
from tracio.decisions.rules.tree import Expr

# An object's fields, a list's one kind of item, or a plain value's type. `object` may hold anything.
Shape: TypeAlias = "dict[str, Shape] | list[Shape] | type"

_PLAIN = {inspect.StrType: str, inspect.BoolType: bool, inspect.IntType: int, inspect.FloatType: float}
_COMPARISONS = {"_==_", "_!=_", "_<_", "_<=_", "_>_", "_>=_"}


class Step(Enum):
    ITEM = "an item of a list, or a key of an object"
    MEMBER = "the next name is looked for with `in`"


Path: TypeAlias = tuple[str | Step, ...]


class Use(NamedTuple):
    field: tuple[str, ...]
    bounds: tuple[float, ...] | None  # if all that matters is its type, and how it compares with these


def fields_of(struct: Any, without: Container[str] = ()) -> dict[str, Shape]:
    """Those names are left out at any depth."""
    shape = _shape(inspect.type_info(struct), without)
    assert isinstance(shape, dict)
    return shape


def _shape(info: inspect.Type, without: Container[str]) -> Shape:
    match info:
        case inspect.Metadata(type=inner) | inspect.UnionType(types=(inner, inspect.NoneType())):
            return _shape(inner, without)
        case inspect.StructType() | inspect.TypedDictType():
            return {each.encode_name: _shape(each.type, without) for each in info.fields if each.name not in without}
        case inspect.ListType():
            return [_shape(info.item_type, without)]
        case inspect.LiteralType():
            return type(info.values[0])
    return _PLAIN.get(type(info), object)


def flattened(fields: dict[str, Shape], prefix: str = "") -> Iterator[tuple[str, Shape]]:
    for name, shape in fields.items():
        yield prefix + name, shape
        if isinstance(shape, dict):
            yield from flattened(shape, f"{prefix}{name}.")


def paths(node: Expr, bound: Mapping[str, Path] = {}) -> Iterator[Path]:
    """All that the result depends on. A loop's variable stands for an item of its range, or for nothing."""
    if path := path_of(node, bound):
        yield path
    elif node.kind == "loop":
        items, body = node.children
        yield from paths(items, bound)
        yield from paths(body, {**bound, node.name: (path := path_of(items, bound)) and (*path, Step.ITEM)})
    else:
        for child in node.children:
            yield from paths(child, bound)


def path_of(node: Expr, bound: Mapping[str, Path] = {}) -> Path:
    """Empty unless the node is nothing but a field."""
    steps: Path
    match node:
        case Expr("variable", name):
            return bound.get(name, (name.removeprefix("."),))
        case Expr("field" | "has", name, (parent,)) | Expr("call", "_[_]", (parent, Expr("text", name))):
            steps = (name,)
        case Expr("call", "_[_]", (parent, Expr("constant"))):
            steps = (Step.ITEM,)
        case Expr("call", "@in", (Expr("text", name), parent)):
            steps = (Step.MEMBER, name)
        case _:
            return ()
    return (path := path_of(parent, bound)) and path + steps


def uses(node: Expr) -> Iterator[Use]:
    """As `paths`, where a list counts as a whole."""
    if node.kind == "has" and (field := _field_of(node)):
        yield Use(field, ())
    elif node.kind == "loop" or path_of(node):
        yield from (Use(_names_in(path), None) for path in paths(node))
    elif compared := _compared(node):
        yield compared
    else:
        for child in node.children:
            yield from uses(child)


def _compared(node: Expr) -> Use | None:
    if node.kind == "call" and node.name in _COMPARISONS:
        for one, other in (node.children, node.children[::-1]):
            if one.kind != "has" and other.kind == "constant" and other.name and (field := _field_of(one)):
                return Use(field, () if other.name == "null" else (float(other.name),))
    return None


def _field_of(node: Expr) -> tuple[str, ...]:
    path = path_of(node)
    return names if (names := _names_in(path)) == path else ()


def _names_in(path: Path) -> tuple[str, ...]:
    return tuple(map(str, takewhile(lambda step: isinstance(step, str), path)))


def require_fields(condition: Condition, variables: dict[str, Shape]) -> None:
    """Refuses a field that cannot exist, since the condition would then be silent for good."""
    for variable, *steps in paths(condition.tree):
        shape, parent = variables.get(str(variable), object), str(variable)
        for step in steps:
            if isinstance(shape, list) and step is Step.ITEM:
                shape, parent = shape[0], f"{parent}[]"
            elif isinstance(shape, dict) and step is Step.MEMBER:
                continue
            elif shape is object or isinstance(step, Step):
                break
            elif not isinstance(shape, dict):
                raise InvalidCondition(f"`{parent}` has no fields, so `{parent}.{step}` can never be there")
            elif step not in shape:
                raise InvalidCondition(f"`{parent}` has no field `{step}`; {_hint(parent, shape, step, variables)}")
            else:
                shape, parent = shape[step], f"{parent}.{step}"


def _hint(parent: str, fields: dict[str, Shape], name: str, variables: dict[str, Shape]) -> str:
    if parent == "event" and name in ("tags", "tag"):
        return "a browser can forge an event's tags, so have your backend send `facts`, and use those"
    close = [f"{parent}.{each}" for each in get_close_matches(name.lower(), fields, 1, cutoff=0.7)]
    close += [path for path, _ in flattened(variables) if path.endswith(f".{name}")]
    return f"did you mean `{close[0]}`?" if close else f"it has {', '.join(fields) or 'none'}"
