"""The most work that a condition could take, as its text alone shows."""

from collections.abc import Mapping
from math import ceil, prod

from tracio.decisions.rules.tree import Expr

ITEMS_PER_LOOP = 16  # taken for a list whose length the text does not show
PARTS_PER_SPLIT = 64
PATTERN_STEPS = 200
CHARACTERS_PER_FIELD = 1_024
CHARACTERS_PER_STEP = 100
FORMAT_GROWTH = 200  # `%.1000f` can become 1,300 characters

_TEXT_FUNCTIONS = frozenset(
    [
        *("charAt", "format", "indexOf", "join", "lastIndexOf", "lowerAscii", "replace", "reverse", "split"),
        *("strings.quote", "substring", "trim", "upperAscii"),
    ]
)

Sizes = Mapping[str, int]  # of the loops' variables


def steps_of(node: Expr, longest: int = ITEMS_PER_LOOP, sizes: Mapping[str, int] = {}) -> int:
    """A node is a step, for each turn of the loops around it. `longest` bounds a list that only has a name."""
    if node.kind != "loop":
        own = PATTERN_STEPS if node.is_call("matches") else 1
        if node.kind == "call" and node.name in _TEXT_FUNCTIONS:
            own += _characters(node, sizes) // CHARACTERS_PER_STEP
        return own + sum(steps_of(each, longest, sizes) for each in node.children)
    items, body = node.children
    turns = _turns(items, longest)
    # `map` adds `[item]` to its result at each turn, and that item may be as large as its text.
    made = [each.children[1] for each in items.walk() if each.is_call("_+_") and each.children[0].name == "@result"]
    growth = prod(max(1, len(list(each.walk())) // 2) for each in made)
    is_nested = any(each.kind == "collection" and each is not items for each in items.walk())
    inner = steps_of(body, turns if is_nested else longest, _within(node, sizes))
    return steps_of(items, longest, sizes) + turns * growth * inner


def _turns(items: Expr, longest: int) -> int:
    spelt_out = sum(len(each.children) for each in items.walk() if each.kind == "collection")
    return max(longest, spelt_out, PARTS_PER_SPLIT * any(each.is_call("split") for each in items.walk()))


def _within(loop: Expr, sizes: Sizes) -> Sizes:
    items = loop.children[0]
    largest = (_characters(each, sizes) for each in (items.children if items.kind == "collection" else [items]))
    return {**sizes, "@result": 1, loop.name: max(largest, default=1)}


def _characters(node: Expr, sizes: Sizes) -> int:
    """How much text its value could hold."""
    if node.kind == "variable":
        return sizes.get(node.name, CHARACTERS_PER_FIELD)
    if node.kind == "loop":
        return _turns(node.children[0], ITEMS_PER_LOOP) * _characters(node.children[1], _within(node, sizes))
    parts = [_characters(each, sizes) for each in node.children]
    match node:
        case Expr("text", text):
            return max(len(text), 1)
        case Expr("call", "replace", (_, Expr("text", old), *_)) if old:
            return parts[0] * ceil(parts[2] / len(old))
        case Expr("call", "replace"):
            return (parts[0] + 1) * (parts[2] + 1)
        case Expr("call", "join", (_, _)):
            return parts[0] * (parts[1] + 1)
        case Expr("call", "format" | "strings.quote"):
            return 2 * parts[-1] + FORMAT_GROWTH * sum(parts[:-1])
    return sum(parts) or 1
