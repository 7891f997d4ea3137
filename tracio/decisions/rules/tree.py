"""The syntax tree that the CEL library has made of an expression.

The library shows it only as a `cel.expr.CheckedExpr` in protobuf's wire format. The numbers below are that message's.
Protobuf's own package is not used: once it is installed, CEL loads it, at 20 MB for each process.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from cel_expr_python import cel


class Expr(NamedTuple):
    kind: Literal["text", "constant", "variable", "field", "has", "call", "collection", "loop"]
    name: str = ""  # of the variable, field, function or loop variable; or the text, number or `null` itself
    children: tuple["Expr", ...] = ()  # a loop has its range and its body
    position: int = 0  # of a variable, or of a call's opening parenthesis, in characters

    def walk(self) -> Iterator["Expr"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def is_call(self, function: str) -> bool:
        return self.kind == "call" and self.name == function


def tree_of(expression: cel.Expression) -> Expr:
    checked = _message(_message(expression.serialize())[2][0])
    positions = {entry[1][0]: entry[2][0] for entry in map(_message, _message(checked[5][0])[4])}

    def node(data: bytes) -> Expr:
        expr = _message(data)
        number = max(expr)  # of its kind, as its ID is 2
        body = _message(expr[number][0])
        position = positions.get(expr[2][0], 0)
        match number:
            case 3:
                return Expr("text", body[6][0].decode()) if body[6] else Expr("constant", _spelt(body))
            case 4:
                return Expr("variable", body[1][0].decode(), position=position)
            case 5:
                return Expr("has" if body[3] else "field", body[2][0].decode(), nodes(body[1]))
            case 6:
                return Expr("call", body[2][0].decode(), nodes(body[1] + body[3]), position)
            case 7:
                return Expr("collection", "", nodes(body[1]))
            case 8:
                entries = map(_message, body[2])
                return Expr("collection", "", nodes(part for entry in entries for part in entry[3] + entry[4]))
            case _:
                return Expr("loop", body[1][0].decode(), nodes(body[2] + body[6]))

    def nodes(parts: Iterable[bytes]) -> tuple[Expr, ...]:
        return tuple(map(node, parts))

    return node(checked[4][0])


def rewritten(text: str, variables: Iterable[Expr], template: str) -> str:
    """The text with each of these variables put into the template, where `\\g<0>` stands for it."""
    for position in sorted({each.position for each in variables}, reverse=True):
        text = text[:position] + re.sub(r"^\.?\s*\w+", template, text[position:])
    return text


def _spelt(constant: dict[int, list[Any]]) -> str:
    if constant[5]:
        return repr(struct.unpack("<d", constant[5][0])[0])
    if constant[3]:
        return str(int.from_bytes(constant[3][0].to_bytes(8), signed=True))
    return "null" if constant[1] else ""


def _message(data: bytes) -> dict[int, list[Any]]:
    """Its fields by number, each as a list of numbers or of bytes."""
    fields: dict[int, list[Any]] = defaultdict(list)
    at = 0

    def varint() -> int:
        nonlocal at
        byte, at = data[at], at + 1
        return byte if byte < 128 else byte - 128 + (varint() << 7)

    while at < len(data):
        number, wire_type = divmod(varint(), 8)
        if wire_type == 0:
            fields[number].append(varint())
        else:
            size = varint() if wire_type == 2 else 8  # or it is a double
            fields[number].append(data[at : (at := at + size)])
    return fields
