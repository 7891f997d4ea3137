"""The regular expressions of `matches`, compiled once.

CEL's own function compiles its pattern at each use, which takes 20 ms for `\\pL{1,64}`, and it cannot be replaced. So a
condition's calls are renamed to a function that runs the same engine, RE2, on patterns that are kept.
"""

from collections.abc import Iterator
from functools import lru_cache
from weakref import WeakValueDictionary

import re2
from cel_expr_python import cel

from tracio.decisions.rules.tree import Expr

NAME = "MATCHES"  # as long as the name that it replaces, so that no position in the text moves
MAX_WRITTEN_BYTES = 8 << 20  # of a compiled pattern; RE2's default, and so CEL's
MAX_COMPUTED_BYTES = 128 << 10  # of one that a condition builds as it runs, so that compiling it is quick
MAX_COMPUTED_KEPT = 128


class InvalidPattern(ValueError):
    pass


class Pattern:
    def __init__(self, text: str, max_bytes: int) -> None:
        options = re2.Options()
        options.max_mem, options.never_capture, options.log_errors = max_bytes, True, False
        try:
            compiled = re2.compile(text.encode(), options)
        except re2.error as error:
            raise InvalidPattern(f"invalid regular expression: {error.args[0].decode(errors='replace')}") from None
        re2.purge()  # its cache would keep a gigabyte of patterns that no rule has any longer
        self.search = compiled.search
        self.size: int = compiled.programsize  # in RE2's instructions


_written = WeakValueDictionary[str, Pattern]()  # for as long as a condition holds them


def written_patterns(tree: Expr, *, is_new: bool) -> Iterator[Pattern]:
    """Those that stand in the condition, which must hold on to them. Only a new one raises InvalidPattern."""
    arguments = [node.children[1] for node in tree.walk() if node.is_call("matches")]
    required = {each.name for each in arguments if each.kind == "text"}
    is_computed = any(each.kind != "text" for each in arguments)  # then any text may become one, as from a list
    for text in {node.name for node in tree.walk() if node.kind == "text"} if is_computed else required:
        try:
            yield _written.get(text) or _written.setdefault(text, Pattern(text, MAX_WRITTEN_BYTES))
        except InvalidPattern:
            if is_new and text in required:
                raise


def with_calls_renamed(text: str, tree: Expr) -> str:
    for node in tree.walk():
        if node.is_call("matches"):
            start = text.rindex("matches", 0, node.position)
            text = text[:start] + NAME + text[start + len(NAME) :]
    return text


@lru_cache(MAX_COMPUTED_KEPT)
def _computed(text: str) -> Pattern:
    return Pattern(text, MAX_COMPUTED_BYTES)


def _matches(text: str, pattern: str) -> bool:
    return (_written.get(pattern) or _computed(pattern)).search(text.encode()) is not None


FUNCTION = cel.FunctionDecl(
    NAME,
    [
        cel.Overload(f"{NAME}_{form}", cel.Type.BOOL, [cel.Type.STRING, cel.Type.STRING], form == "method", _matches)
        for form in ("method", "function")
    ],
)
