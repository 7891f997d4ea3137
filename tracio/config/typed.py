"""Settings and files as people type them."""

import re
import sys
import tomllib
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from msgspec import inspect

from tracio.errors import OperatorError

_SYNONYMS = {"warn": "warning"}
_LOOKALIKE = re.compile("[\xa0\u2000-\u200f\u2013\u2014\u2018-\u201e\u202f\u3000\ufeff]")


def tidy(values: dict[str, Any], struct: type) -> dict[str, Any]:
    """Choices in any letter case, and numbers with spaces around them. Free text, such as a secret, stays as it is."""
    info, tidied = inspect.type_info(struct), dict(values)
    assert isinstance(info, inspect.StructType)
    for field in info.fields:
        kind = field.type.type if isinstance(field.type, inspect.Metadata) else field.type
        typed = values.get(field.name)
        if not isinstance(typed, str):
            continue
        word = unicodedata.normalize("NFKC", typed).strip().lower()
        if isinstance(kind, inspect.IntType | inspect.FloatType | inspect.BoolType):
            tidied[field.name] = typed.strip()
        elif isinstance(kind, inspect.LiteralType):
            choices = {str(choice).lower(): choice for choice in kind.values}
            tidied[field.name] = choices.get(word, choices.get(_SYNONYMS.get(word, word)))
            if tidied[field.name] is None:
                raise OperatorError(f"bad setting: {field.name} is one of {', '.join(choices)}, not {typed!r}")
    return tidied


def by_name(document: dict[str, Any], names: Collection[str], path: Path) -> dict[str, Any]:
    """Keys in any letter case, with hyphens or underscores."""
    values = {}
    for key, value in document.items():
        name = key.lower().replace("-", "_")
        if name not in names:
            hint = "".join(f"; did you mean `{close}`?" for close in get_close_matches(name, names, 1))
            raise OperatorError(f"bad setting: {path} has the unknown field `{key}`{hint}")
        if name in values:
            raise OperatorError(f"bad setting: {name} is set twice in {path}")
        values[name] = value
    return values


def lookalike(text: str, error: Exception) -> str:
    """Names a character in the line of a TOML error that only looks like the right one."""
    place = re.search(r"at line (\d+)", str(error))
    number = int(place[1]) if place else text.count("\n") + 1
    found = _LOOKALIKE.search(text.split("\n")[number - 1])
    return f"; line {number} has a {unicodedata.name(found[0]).lower()}, so type it again" if found else ""


def read_text(path: str, max_bytes: int) -> str:
    """A file that the operator names, or standard input for -."""
    try:
        with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    except (OSError, ValueError) as error:  # the second is for a name with a zero byte
        raise OperatorError(f"cannot read {path!r}: {getattr(error, 'strerror', error)}") from None
    if len(data) > max_bytes:
        raise OperatorError(f"{path} is over the limit of {max_bytes:,} bytes")
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    raise OperatorError(f"{path} is not text in UTF-8; save it as UTF-8, which spreadsheets call CSV UTF-8")


def read_toml(path: Path, text: str) -> dict[str, Any]:
    text = re.sub("\r\n?", "\n", text)  # TOML has no lone carriage return, but editors do
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise OperatorError(f"{path} is not valid TOML: {error}{lookalike(text, error)}") from None
