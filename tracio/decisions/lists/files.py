"""Lists as people save them: values on lines, or a CSV file whose header names the columns."""

import csv
import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from io import StringIO
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from tracio.base.clock import DAY_MS, HOUR_MS, now_ms
from tracio.base.errors import OperatorError
from tracio.base.user_files import read_time
from tracio.decisions.lists.entries import LISTS, Draft
from tracio.decisions.lists.formulas import SHOWN_ZERO, unguarded
from tracio.decisions.lists.headers import SEPARATORS, Header, find_header, is_like_a_heading
from tracio.decisions.lists.kinds import KINDS, ValueKind
from tracio.decisions.lists.values import InvalidEntry, ListName

MAX_FILE_BYTES = 256 << 20
SHOWN_FAULTS = 10
COMPARED_LINES = 100  # that tell whether the first is a heading

T = TypeVar("T", bound=str)

_UNITS_MS = {"s": 1_000, "m": 60_000, "h": HOUR_MS, "d": DAY_MS}
_PADDING = f'{SEPARATORS} "'
_CELL = re.compile(f"[^{SEPARATORS}]+")
_LIKE_A_NOTE = re.compile("[0-9]+|[A-Za-z][a-z]")  # a count or a short word, though also an ASN or a country
_ROUNDED = re.compile(r"[0-9][.,][0-9]+E\+[0-9]+")
_read_time = lru_cache(maxsize=4096)(read_time)  # it is slow, and a file's dates repeat


class Defaults(NamedTuple):
    """For what a line does not say."""

    list: ListName | None = None
    kind: ValueKind | None = None
    note: str = ""
    author: str = ""
    expires_at: int | None = None
    is_exact: bool = False


_Row = tuple[int, dict[str, str] | InvalidEntry]  # a line's number, and its cells by column


def read_expiry(typed: str) -> int | None:
    text = typed.strip().lower()
    if text in ("", "never"):
        return None
    if found := re.fullmatch(r"([0-9]{1,15}) ?([smhd]?)", text):
        return now_ms() + int(found[1]) * _UNITS_MS[found[2]] if found[2] else int(found[1])
    return round(_read_time(typed).timestamp() * 1000)


def read_drafts(text: str, defaults: Defaults, notify: Callable[[str], None]) -> Iterator[Draft]:
    """Checked ones. After the last it raises InvalidEntry, if any line was bad. `notify` is told what is left out."""
    if header := find_header(text, defaults.kind):
        defaults = defaults._replace(is_exact=defaults.is_exact or header.is_export)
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
        except OperatorError as error:
            count += 1
            if count <= SHOWN_FAULTS:
                faults.append(f"\n  line {line}: {error}")
    if count:
        more = f"\n  and {count - SHOWN_FAULTS:,} more" if count > SHOWN_FAULTS else ""
        raise InvalidEntry(f"nothing was imported, because of these lines:{''.join(faults)}{more}")


def require_unrounded(value: str) -> None:
    if _ROUNDED.fullmatch(value):
        raise InvalidEntry(f"a spreadsheet has rounded a long number to {value}; format that column as text")


def _draft(cells: dict[str, str], defaults: Defaults) -> Draft:
    list_name = _choice("list", cells.get("list") or defaults.list, LISTS)
    kind = _choice("kind", cells.get("kind") or defaults.kind, KINDS)
    require_unrounded(value := cells.get("value", ""))
    if SHOWN_ZERO in value:
        raise InvalidEntry(f"{value!r:.80} had a zero byte, which CSV cannot hold; add it through the API")
    if not (value.isprintable() or defaults.is_exact):
        raise InvalidEntry(f"{value!r:.80} has a line break or an invisible character")
    expires_at = read_expiry(cells["expires_at"]) if cells.get("expires_at") else defaults.expires_at
    note, author = cells.get("note") or defaults.note, cells.get("author") or defaults.author
    return Draft(list_name, kind, value, note, author, expires_at, defaults.is_exact).checked()


def _choice(name: str, typed: str | None, choices: Collection[T]) -> T:
    for choice in choices:
        if choice == typed or choice == (typed or "").lower():
            return choice
    given = f", not {typed!r:.80}" if typed else f"; give it in a column or with --{name}"
    raise InvalidEntry(f"the {name} is one of {', '.join(choices)}{given}")


def _lines(text: str, kind: ValueKind) -> Iterator[_Row]:
    numbered = enumerate(map(str.strip, StringIO(text, newline=None)), 1)
    lines = ((number, line) for number, line in numbered if line.strip(_PADDING) and not line.startswith(("#", ";")))
    top = list(islice(lines, COMPARED_LINES))
    if top and KINDS[kind].is_free_text and is_like_a_heading(top[0][1], [line for _, line in top[1:]]):
        number, line = top.pop(0)
        remedy = f"if so, change it to `{kind}`, and if not, put a line `{kind}` above it"
        yield number, InvalidEntry(f"{line!r:.80} looks like a heading; {remedy}")
    for number, line in chain(top, lines):
        try:
            values, note = (_free_text(line, kind), "") if KINDS[kind].is_free_text else _values_and_note(line, kind)
        except InvalidEntry as error:
            yield number, error
        else:
            yield from ((number, {"value": value, "note": note}) for value in values)


def _free_text(line: str, kind: ValueKind) -> list[str]:
    if found := re.fullmatch(r'"((?:[^"]|"")*)"', line):
        return [unguarded(found[1].replace('""', '"'))]
    if not re.search(r"[,;\s]", line):
        return [unguarded(line)]
    if values := _values_in(re.sub("[,;]", " ", line), kind):
        return values
    if re.search(r"[,;\t]|\s#", line):  # the value may hold these itself
        raise InvalidEntry(f'put the {kind} in "quotes", or start the file with a header such as value,note')
    return [unguarded(line)]


def _values_and_note(line: str, kind: ValueKind) -> tuple[list[str], str]:
    """The note starts at a #, or at the first cell that holds no values."""
    cells = (cell for cell in _CELL.finditer(line.partition("#")[0]) if cell[0].strip(_PADDING))
    if not (first := next(cells, None)):
        return [line], ""
    values, end = _values_in(first[0], kind) or [first[0].strip(_PADDING)], first.end()
    has_note = False
    for cell in cells:
        more = _values_in(cell[0], kind)
        is_unlike = any(map(_LIKE_A_NOTE.fullmatch, more)) and not _LIKE_A_NOTE.fullmatch(values[0])
        if not more or (is_unlike and any(KINDS[kind].doubt(each.upper()) for each in more)):
            has_note = True
        elif has_note or is_unlike:
            raise InvalidEntry(
                f"{more[0]!r:.80} could be a note or another {kind}; put a # before the note, or give each a line"
            )
        else:
            values += more
            end = cell.end()
    return values, line[end:].lstrip(f"#{_PADDING}").rstrip(_PADDING)


def _values_in(cell: str, kind: ValueKind) -> list[str]:
    """The values in a cell; an empty list if it also holds other text."""
    found = re.findall(rf"((?:{KINDS[kind].pattern})(?!\S))|\S+", cell.replace('"', " "))
    return found if all(found) else []


def _table(text: str, header: Header, defaults: Defaults, notify: Callable[[str], None]) -> Iterator[_Row]:
    places, kind = header.places(defaults.kind)
    lines = StringIO(text, newline="")
    for number, line in enumerate(list(islice(lines, header.line))[:-1], 1):
        if line.strip(f"{SEPARATORS} \r\n") and not line.startswith(("#", "sep=")):
            notify(f"left out line {number}, which is above the header: {line.strip()!r:.80}")
    if len(header.names) == 1 and defaults.kind and KINDS[defaults.kind].is_free_text:
        notify(f"took line {header.line}, {header.names[0]!r}, for a header and not an entry")
    if unused := [name for place, name in enumerate(header.names) if name.strip() and place not in places.values()]:
        notify(f"left out these columns: {', '.join(map(repr, unused))}")
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            number, cells = (
                header.line + reader.line_num,
                [unguarded(cell if header.is_export else cell.strip()) for cell in row],
            )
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
