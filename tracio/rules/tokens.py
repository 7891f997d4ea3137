"""What the tokens of a valid CEL expression tell: the fields that it names, and a bound on its work.

The library parses and runs the expression, but shows its syntax tree only as a protocol buffer.
"""

import re
from collections.abc import Container, Iterator
from itertools import pairwise

LOOPS = frozenset({"all", "exists", "exists_one", "filter", "map"})
ITEMS_PER_LOOP = 16  # taken for a list whose length the text does not show
PATTERN_STEPS = 200  # a regular expression is compiled at each use

_QUOTES = ('"""', "'''", '"', "'")
_RAW = "|".join(f"{quote}.*?{quote}" for quote in _QUOTES)
_ESCAPED = "|".join(rf"{quote}(?:\\.|[^\\])*?{quote}" for quote in _QUOTES)
_NOT_CODE = rf"//[^\n]*|[bB]?(?:[rR](?:{_RAW})|{_ESCAPED})|`[^`]*`"
_TOKEN = re.compile(rf"{_NOT_CODE}|\w+|[=!<>]=|\S", re.DOTALL)


def tokens_of(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if not token.startswith("//")]


def rewritten(text: str, pattern: str, template: str) -> str:
    """Strings and comments stay as they are. `{}` stands for what the pattern found."""
    return re.sub(
        rf"{_NOT_CODE}|(?<![\w.])(?P<code>{pattern})",
        lambda found: template.format(found[0]) if found["code"] else found[0],
        text,
        flags=re.DOTALL,
    )


def paths(tokens: list[str]) -> Iterator[list[str]]:
    """Each variable with the fields that follow it, but for a loop's own variables."""
    bound = {tokens[at + 2] for at in range(len(tokens)) if _is_call(tokens, at, LOOPS)}
    for at, token in enumerate(tokens):
        if token.isidentifier() and token not in bound and tokens[at - 1 : at] != ["."]:
            path = [token]
            while tokens[at + 1 : at + 2] == ["."] and tokens[at + 3 : at + 4] != ["("]:
                at += 2
                path.append(tokens[at])
            yield path


def fields(tokens: list[str], variables: Container[str]) -> set[tuple[str, ...]]:
    """All that the result can depend on. Unlike `paths` it errs on the side of more, as where a loop hides a name."""
    found = set()
    for at, token in enumerate(tokens):
        is_selected = at > 1 and tokens[at - 1] == "." and tokens[at - 2].isidentifier() and tokens[at - 2] != "in"
        if token in variables and not is_selected:
            path = [token]
            while (
                tokens[at + 1 : at + 2] == ["."] and tokens[at + 2].isidentifier() and tokens[at + 3 : at + 4] != ["("]
            ):
                at += 2
                path.append(tokens[at])
            found.add(tuple(path))
    return found


def patterns(tokens: list[str]) -> list[str]:
    """The regular expressions that are spelt out, as literals."""
    calls = [at for at in range(len(tokens)) if _is_call(tokens, at, frozenset({"matches"}))]
    return [tokens[at + 2] for at in calls if tokens[at + 2].endswith(_QUOTES) and tokens[at + 3] == ")"]


def steps(tokens: list[str]) -> int:
    """A token is a step, for each turn of the loops around it. What `map` makes may be as large as its body."""
    total, turns, growth = 0, 1, 1
    brackets: list[tuple[int, int, str]] = []  # where each opened, the turns outside it, and the token before it
    for at, (before, token) in enumerate(pairwise(["", *tokens])):
        total += turns * growth * (PATTERN_STEPS if token == "matches" else 1)
        if token == "(":
            brackets.append((at, turns, before))
            if _is_call(tokens, at - 1, LOOPS):
                turns *= _items(tokens, at - 3)
        elif token == ")":
            opened, turns, function = brackets.pop()
            growth *= (at - opened) // 2 if function == "map" else 1
    return total


def _items(tokens: list[str], end: int) -> int:
    """At most how long the list is that ends at this token."""
    is_named = tokens[end].isidentifier()
    return ITEMS_PER_LOOP if is_named else max(ITEMS_PER_LOOP, tokens[:end].count(",") + 1)


def _is_call(tokens: list[str], at: int, methods: frozenset[str]) -> bool:
    return at > 0 and tokens[at] in methods and tokens[at - 1 : at + 2 : 2] == [".", "("]
