"""Finds a list file's header, and what each of its columns holds."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from io import StringIO
from itertools import islice
from typing import NamedTuple

from tracio.decisions.lists.entries import LISTS, ListEntry
from tracio.decisions.lists.kinds import KINDS, ValueKind
from tracio.decisions.lists.values import InvalidEntry

HEADER_WITHIN = 8_192  # characters from the start
SEPARATORS = ",;\t|"

_OTHER_COLUMNS = {
    "value": ("value",),
    "list": ("list",),
    "kind": ("kind", "type"),
    "note": ("note", "comment", "reason"),
    "author": ("author",),
    "expires_at": ("expiresat", "expires", "expiry"),
}
# These count only where no column has a plain name, as `Customer` beside `email` is the person's name.
_OWNERS = "blocked|banned|trusted|customer|client|member|user|account|contact|billing|login|primary|source|remote|iso"
_LOOSE_ACCOUNT = re.compile(
    rf"({_OWNERS})*(user|account|customer|member|login|e?mail(add?ress?e?)?)(id|name|number)?s?"
)
_LAST_WORD = re.compile(r"[\s_](e-?mail|address|account|user|customer|id|name)(e?s)?\W*$", re.IGNORECASE)


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]
    columns: list[str]  # what each holds, or nothing

    @property
    def is_export(self) -> bool:
        """Whether the dashboard wrote the file, whose values are then exactly as they were stored."""
        return set(ListEntry.__struct_fields__) <= set(self.names)

    def places(self, kind: ValueKind | None) -> tuple[dict[str, int], dict[str, str]]:
        """Where each column is, and the kind, if the name of the values' column gives it."""
        columns = self.columns
        named = [name for name in dict.fromkeys(columns) if name in KINDS and kind in (None, name)]
        named = [name for name in named if not KINDS[name].needs_asking] or named
        if "value" not in columns and len(named) != 1:
            raise InvalidEntry(f"line {self.line}: name the column to import `value`, or choose it with --kind")
        source = "value" if "value" in columns else named[0]
        others = [name for name in _OTHER_COLUMNS if name in columns and (source == "value" or name != "kind")]
        for name in (source, *others):
            if columns.count(name) > 1:
                raise InvalidEntry(f"line {self.line}: two columns could be the {name}; rename one")
        places = {"value" if name == source else name: columns.index(name) for name in (source, *others)}
        return places, {} if source == "value" else {"kind": source}


def find_header(text: str, kind: ValueKind | None) -> Header | None:
    """The first line that could be one, or the next if that names more columns, as in a header of two rows."""
    found = list(islice(_headers(text, kind), 2))
    return max((each for each in found if each.line <= found[0].line + 1), key=_named, default=None)


def split_header(line: str) -> tuple[str, list[str]]:
    """The separator that gives the most cells, and those. Raises csv.Error."""
    separator = max(SEPARATORS, key=lambda each: len(next(csv.reader([line], delimiter=each))))
    return separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _named(header: Header) -> int:
    return sum(map(bool, header.columns))


def _headers(text: str, kind: ValueKind | None) -> Iterator[Header]:
    """One column makes a header only with nothing but titles above it, as `user` alone could be an account."""
    is_top, plain = True, [kind] if kind else [name for name, each in KINDS.items() if not each.needs_asking]
    for number, line in enumerate(StringIO(text[:HEADER_WITHIN], newline=None), 1):
        if line.strip() and not line.lstrip().startswith(("#", "sep=")):
            with suppress(csv.Error):
                separator, names = split_header(line)
                columns = [_column(name, kind) for name in names]
                if is_top and not re.search(r"[\d@]", line) and not set(columns) & {"value", *plain}:
                    columns = [_column(name, kind) or _loose_column(name, kind) for name in names]
                is_entry = any(name.strip().lower() in LISTS for name in names)
                if set(columns) & {"value", *KINDS} and not is_entry and (is_top or len(names) > 1):
                    yield Header(number, separator, names, columns)
            is_top &= _shape(line.strip()) == "words"


def is_like_a_heading(first: str, others: list[str]) -> bool:
    """For accounts, which may be any text: whether the first stands out from the others as a heading would."""
    shape, shapes = _shape(first), set(map(_shape, others))
    if shape == "words":
        return bool(_LAST_WORD.search(first)) or shapes == {"e-mail"} or (len(others) > 1 and shape not in shapes)
    return shape == "word" and len(others) > 1 and shapes in ({"e-mail"}, {"number"})


def _shape(text: str) -> str:
    return "e-mail" if "@" in text else "words" if " " in text else "number" if re.search(r"\d", text) else "word"


def _column(name: str, kind: ValueKind | None) -> str:
    """The kind that was asked for comes first, so `email` is an account unless that kind is."""
    word = re.sub(r"[\s_:\ufeff-]", "", name.lower())
    forms = {word, re.sub("(?<=ss)es$|s$", "", word), re.sub("ies$", "y", word)}
    kinds = [kind, *(name for name, each in KINDS.items() if not each.needs_asking)] if kind else KINDS
    known = {each: KINDS[each].columns for each in kinds if kind or each != "email"} | _OTHER_COLUMNS
    return next((column for column, names in known.items() if forms.intersection(names)), "")


def _loose_column(name: str, kind: ValueKind | None) -> str:
    """Such as `Customer e-mail` or `source_ip`, but not `banned_user`, which is as likely an account."""
    word = re.sub(r"\(.*\)|[\W_]", "", name.lower())
    if name.islower() and " " not in name and re.search("(user|account|member|customer)$", word):
        return ""
    if _LOOSE_ACCOUNT.fullmatch(word):
        column = "email" if kind == "email" and "mail" in word else "account"
    else:
        column = _column(re.sub(f"^({_OWNERS})+", "", word), kind)
    return column if column in ([kind] if kind else KINDS) else ""
