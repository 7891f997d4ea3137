"""Lists as people save them: a value on each line, or a CSV file whose header names the columns."""

import csv
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from io import StringIO
from itertools import islice
from typing import NamedTuple, TypeVar

from tracio.clock import DAY_MS, HOUR_MS, now_ms
from tracio.lists.entries import KINDS, LISTS, Draft
from tracio.lists.values import InvalidEntry, ListName, ValueKind

MAX_FILE_BYTES = 256 << 20
HEADER_WITHIN = 8_192  # characters from the start
SHOWN_FAULTS = 10
SEPARATORS = ",;\t|"

T = TypeVar("T", bound=str)

_VALUE_COLUMNS: dict[ValueKind, tuple[str, ...]] = {
    "visitor": ("visitor", "visitorid"),
    "account": ("account", "accountid", "linkedid", "user", "userid", "username", "email", "emailaddress"),
    "address": ("address", "ip", "ipaddress", "cidr", "network", "range"),
    "asn": ("asn", "asnumber"),
    "country": ("country", "countrycode"),
}
_OTHER_COLUMNS = {
    "value": ("value",),
    "list": ("list",),
    "kind": ("kind", "type"),
    "note": ("note", "comment", "reason"),
    "author": ("author",),
    "expires_at": ("expiresat", "expires", "expiry"),
}
_COLUMNS = {
    name: column for table in (_VALUE_COLUMNS, _OTHER_COLUMNS) for column, names in table.items() for name in names
}
_UNITS_MS = {"s": 1_000, "m": 60_000, "h": HOUR_MS, "d": DAY_MS}
_VALUE_THEN_NOTE = re.compile(rf'\s*"?([^"#{SEPARATORS}]*)"?\s*(?:[#{SEPARATORS}]\s*(.*))?')
_ROUNDED = re.compile(r"[0-9][.,][0-9]+E\+[0-9]+")


class Defaults(NamedTuple):
    """For what a line does not say."""

    list: ListName | None = None
    kind: ValueKind | None = None
    note: str = ""
    author: str = ""
    expires_at: int | None = None


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


_Row = tuple[int, dict[str, str] | InvalidEntry]  # a line's number, and its cells by column


def read_expiry(typed: str) -> int | None:
    text = typed.strip().lower()
    if text in ("", "never"):
        return None
    if found := re.fullmatch(r"([0-9]{1,15}) ?([smhd]?)", text):
        return now_ms() + int(found[1]) * _UNITS_MS[found[2]] if found[2] else int(found[1])
    try:
        moment = datetime.fromisoformat(text.upper().removesuffix(" UTC"))
    except ValueError:
        raise InvalidEntry(
            f"{typed!r:.80} is not an expiry such as 12h, 30d, 2030-01-31 or 2030-01-31T12:00Z"
        ) from None
    return round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000)


def read_drafts(text: str, defaults: Defaults, notify: Callable[[str], None]) -> Iterator[Draft]:
    """Checked ones. After the last it raises InvalidEntry, if any line was bad. `notify` is told what is left out."""
    if header := _find_header(text):
        rows = _table(text, header, defaults, notify)
    elif defaults.list and defaults.kind:
        rows = _lines(text, defaults.kind)
    else:
        raise InvalidEntry("give --list and --kind, or start the file with a header such as list,kind,value")
    faults, count = [], 0
    for line, cells in rows:
        try:
            if isinstance(cells, InvalidEntry):
                raise cells
            yield _draft(cells, defaults)
        except InvalidEntry as error:
            count += 1
            if count <= SHOWN_FAULTS:
                faults.append(f"\n  line {line}: {error}")
    if count:
        more = f"\n  and {count - SHOWN_FAULTS:,} more" if count > SHOWN_FAULTS else ""
        raise InvalidEntry(f"nothing was imported, because of these lines:{''.join(faults)}{more}")


def _draft(cells: dict[str, str], defaults: Defaults) -> Draft:
    list_name = _choice("list", cells.get("list") or defaults.list, LISTS)
    kind = _choice("kind", cells.get("kind") or defaults.kind, KINDS)
    if _ROUNDED.fullmatch(value := cells.get("value", "")):
        raise InvalidEntry(f"a spreadsheet has rounded a long number to {value}; format that column as text")
    if not value.isprintable():
        raise InvalidEntry(f"{value!r:.80} has a line break or an invisible character")
    expires_at = read_expiry(cells["expires_at"]) if cells.get("expires_at") else defaults.expires_at
    note, author = cells.get("note") or defaults.note, cells.get("author") or defaults.author
    return Draft(list_name, kind, value, note, author, expires_at).checked()


def _choice(name: str, typed: str | None, choices: Collection[T]) -> T:
    for choice in choices:
        if choice == typed or choice == (typed or "").lower():
            return choice
    given = f", not {typed!r:.80}" if typed else f"; give it in a column or with --{name}"
    raise InvalidEntry(f"the {name} is one of {', '.join(choices)}{given}")


def _lines(text: str, kind: ValueKind) -> Iterator[_Row]:
    for number, line in enumerate(map(str.strip, StringIO(text, newline=None)), 1):
        if not line.strip(f'{SEPARATORS} "') or line.startswith(("#", ";")):
            continue
        if kind != "account":
            found = _VALUE_THEN_NOTE.fullmatch(line)
            yield (
                number,
                {"value": found[1], "note": (found[2] or "").strip(f'{SEPARATORS} "')} if found else {"value": line},
            )
        elif found := re.fullmatch(r'"((?:[^"]|"")*)"', line):
            yield number, {"value": found[1].replace('""', '"')}
        elif re.search(r"[,;\t]|\s#", line):  # an account may hold these itself
            yield (
                number,
                InvalidEntry('put the account in "quotes", or start the file with a header such as value,note'),
            )
        else:
            yield number, {"value": line}


def _find_header(text: str) -> _Header | None:
    """Below the first line it takes two columns to make one, as `user` alone could be an account."""
    is_first = True
    for number, line in enumerate(StringIO(text[:HEADER_WITHIN], newline=None), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            with suppress(csv.Error):
                separator = max(SEPARATORS, key=lambda each: len(next(csv.reader([line], delimiter=each))))
                names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                columns = set(map(_column, names))
                is_entry = any(name.strip().lower() in LISTS for name in names)
                if columns & {"value", *KINDS} and not is_entry and (is_first or len(names) > 1):
                    return _Header(number, separator if len(names) > 1 else ",", names)
            is_first = False
    return None


def _column(name: str) -> str:
    word = re.sub(r"[\s_-]", "", name.lower())
    return _COLUMNS.get(word) or _COLUMNS.get(re.sub("(?<=ss)es$|s$", "", word), "")


def _table(text: str, header: _Header, defaults: Defaults, notify: Callable[[str], None]) -> Iterator[_Row]:
    places, kind = _places(header, defaults)
    lines = StringIO(text, newline="")
    for number, line in enumerate(list(islice(lines, header.line))[:-1], 1):
        if line.strip(f"{SEPARATORS} \r\n") and not line.startswith(("#", "sep=")):
            notify(f"left out line {number}, which is above the header: {line.strip()!r:.80}")
    if len(header.names) == 1 and defaults.kind == "account":
        notify(f"took line {header.line}, {header.names[0]!r}, for a header and not an account")
    if unused := [name for place, name in enumerate(header.names) if name.strip() and place not in places.values()]:
        notify(f"left out these columns: {', '.join(map(repr, unused))}")
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            number, cells = header.line + reader.line_num, [cell.strip() for cell in row]
            if not any(cells) or row == header.names or (cells[0].startswith("#") and len(cells) == 1):
                continue
            if any(cells[len(header.names) :]):
                yield (
                    number,
                    InvalidEntry(f'it has more columns than the header; put "quotes" around a {header.separator!r}'),
                )
            else:
                yield number, kind | {column: cells[place] for column, place in places.items() if place < len(cells)}
    except csv.Error as error:
        yield header.line + reader.line_num, InvalidEntry(f"it is not valid CSV, perhaps for a stray quote: {error}")


def _places(header: _Header, defaults: Defaults) -> tuple[dict[str, int], dict[str, str]]:
    """Where each column is, and the kind, if the name of the values' column gives it."""
    columns = [_column(name) for name in header.names]
    named = [name for name in dict.fromkeys(columns) if name in KINDS and defaults.kind in (None, name)]
    if "value" not in columns and len(named) != 1:
        raise InvalidEntry(f"line {header.line}: name the column to import `value`, or choose it with --kind")
    source = "value" if "value" in columns else named[0]
    used = [source] + [name for name in _OTHER_COLUMNS if name in columns and (source == "value" or name != "kind")]
    for name in used:
        if columns.count(name) > 1:
            raise InvalidEntry(f"line {header.line}: two columns could be the {name}; rename one")
    places = {"value" if name == source else name: columns.index(name) for name in used}
    return places, {} if source == "value" else {"kind": source}
