"""Accounts as people save them: an ID on each line, perhaps with an e-mail address, or a CSV file with a header."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from tracio.base.errors import OperatorError
from tracio.decisions.lists.files import COMPARED_LINES, SHOWN_FAULTS, require_unrounded
from tracio.decisions.lists.formulas import unguarded
from tracio.decisions.lists.headers import SEPARATORS, is_like_a_heading, split_header
from tracio.decisions.lists.values import EMAIL, InvalidEntry, read_account
from tracio.decisions.mailboxes import InvalidEmail, read_mailbox

# Of a column's name, in lower case and without what is not a letter
_OWNER = "(user|account|customer|member|client|login|primary|contact)"
_ID_NAME = re.compile(rf"{_OWNER}?(linked)?(id|uid|uuid|pk)s?|(user|account|login)(name|number)?s?")
_EMAIL_NAME = re.compile(rf"{_OWNER}?e?mail(add?ress?e?)?s?|mailbox")
_NO_ROW = re.compile(r"#(\s|$)|sep=.$|```|[-+|: ]{5,}$|\(\d+ rows?\)$")  # the last two are from a database's shell
_NULLS = frozenset(["", "null", "\\n", "none", "n/a", "nan"])
_ADDRESS = re.compile(EMAIL)


class Columns(NamedTuple):
    """The names that the operator gave."""

    id: str | None = None
    email: str | None = None


class _Layout(NamedTuple):
    line: int  # of the header, or 0
    separator: str
    names: list[str]
    id: int
    email: int | None


def read_accounts(lines: Iterable[str], chosen: Columns, notify: Callable[[str], None]) -> Iterator[tuple[str, str]]:
    """Each linked ID, and its normalized mailbox or nothing. After the last it raises, if any line was bad."""
    lines = iter(lines)
    top = list(islice(lines, COMPARED_LINES))
    layout = _layout_of(top, chosen, notify)
    reader = csv.reader(
        chain(top[layout.line :], lines), delimiter=layout.separator, skipinitialspace=True, strict=True
    )
    faults, unread = _Lines(), _Lines()
    try:
        for row in reader:
            try:
                if cells := _cells(row, layout):
                    yield cells[0], read_mailbox(cells[1]).normalized if cells[1] else ""
            except InvalidEntry as error:
                faults.add(layout.line + reader.line_num, error)
            except InvalidEmail as error:
                unread.add(layout.line + reader.line_num, error)
                yield cells[0], ""
    except csv.Error as error:
        faults.add(layout.line + reader.line_num, f"it is not valid CSV, perhaps for a stray quote: {error}")
    if faults.count:
        raise OperatorError(f"nothing was imported, because of these lines:{faults}")
    if unread.count:
        notify(f"these accounts get no mailbox:{unread}")


class _Lines:
    """The first few of some faults."""

    def __init__(self) -> None:
        self.count, self._text = 0, ""

    def add(self, line: int, fault: object) -> None:
        self.count += 1
        self._text += f"\n  line {line}: {fault}" if self.count <= SHOWN_FAULTS else ""

    def __str__(self) -> str:
        return self._text + (f"\n  and {self.count - SHOWN_FAULTS:,} more" if self.count > SHOWN_FAULTS else "")


def _cells(row: list[str], layout: _Layout) -> tuple[str, ...]:
    """The ID and the address, or nothing for a line that holds no account."""
    width = len(layout.names)
    if not "".join(row).strip() or _NO_ROW.match(layout.separator.join(row).strip()) or row == layout.names:
        return ()
    if len(row) > width and "".join(row[width:]).strip():
        remedy = "" if layout.line else ", or start the file with a header such as linked_id,name,email"
        raise InvalidEntry(f'it has too many columns; put "quotes" around a cell with a {layout.separator!r}{remedy}')
    row += [""] * (width - len(row))
    linked_id, email = _plain(row[layout.id]), "" if layout.email is None else _plain(row[layout.email])
    if not linked_id:
        raise InvalidEntry("it has no linked ID")
    if not linked_id.isprintable():
        raise InvalidEntry(f"{linked_id!r:.80} has a tab, a line break or an invisible character")
    require_unrounded(linked_id)
    return read_account(linked_id), "" if email.lower() in _NULLS else email


def _plain(cell: str) -> str:
    """Without what keeps a spreadsheet from changing it: `'+1` and `="007"`."""
    cell = cell.strip()
    return cell[2:-1] if cell[:2] == '="' and cell[-1] == '"' else unguarded(cell)


def _layout_of(top: list[str], chosen: Columns, notify: Callable[[str], None]) -> _Layout:
    filled = [(n, line) for n, line in enumerate(top, 1) if line.strip(f"{SEPARATORS} \n") and not _NO_ROW.match(line)]
    for place, (number, line) in enumerate(filled):
        try:
            separator, names = split_header(line)
        except csv.Error:
            break
        is_in_a_list = any(" " not in above.strip() for _, above in filled[:place])
        is_a_title = any(re.search("[,;\t]", below) for _, below in filled[place + 1 : place + 2])
        if (len(names) > 1 or not (is_in_a_list or is_a_title)) and (columns := _columns(number, names, chosen)):
            for above, title in filled[:place]:
                notify(f"left out line {above}, which is above the header: {title.strip()!r:.80}")
            ids, addresses = ("no column" if at is None else repr(names[at].strip()) for at in columns)
            notify(f"took linked IDs from {ids}, and e-mail addresses from {addresses}")
            return _Layout(number, separator, names, *columns)
        if _ADDRESS.search(line):
            break
    if any(chosen):
        raise OperatorError(f"the file has no header with the column {chosen.id or chosen.email!r}")
    return _without_header([line.strip() for _, line in filled], notify)


def _columns(line: int, names: list[str], chosen: Columns) -> tuple[int, int | None] | None:
    """The places of the ID and of the address, if this is a header."""
    words = [_word(name) for name in names]
    ids, emails = _places(words, chosen.id, "linkedid", _ID_NAME), _places(words, chosen.email, "email", _EMAIL_NAME)
    if not (ids or emails) or any("@" in name or name.strip().isdigit() for name in names):
        return None
    if len(list(filter(None, words))) == 1 and not chosen.id:
        ids = ids or emails
    shown = ", ".join(repr(name.strip()) for name in names)
    if len(ids) != 1:
        raise OperatorError(f"line {line}: say with --id-column which of these is the linked ID: {shown:.300}")
    if len(emails) > 1 or (chosen.email and not emails):
        raise OperatorError(f"line {line}: say with --email-column which of these is the address: {shown:.300}")
    return ids[0], emails[0] if emails else None


def _word(name: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", name.lower())


def _places(words: list[str], chosen: str | None, best: str, likely: re.Pattern[str]) -> list[int]:
    exact = [place for place, word in enumerate(words) if word == (_word(chosen) if chosen else best)]
    return exact if exact or chosen else [place for place, word in enumerate(words) if likely.fullmatch(word)]


def _without_header(lines: list[str], notify: Callable[[str], None]) -> _Layout:
    """An ID and then an address, or an ID alone, which may hold a `|` or a space."""
    for separator in f"{SEPARATORS} ":
        pair = re.compile(rf'[^{separator}]+[{separator}]\s*"?{EMAIL}"?[\s{separator}]*')
        if any(map(pair.fullmatch, lines)):
            first, *others = (line.partition(separator)[0] for line in lines)
            has_words = re.search(rf"[{separator}]\W*\w", lines[0])
            if "@" not in lines[0] and (has_words or is_like_a_heading(first, others)):
                raise OperatorError(f"{lines[0]!r:.80} may be a header; start the file with linked_id{separator}email")
            return _Layout(0, separator, ["", ""], 0, 1)
    if lines and is_like_a_heading(lines[0], lines[1:]):
        raise OperatorError(f"{lines[0]!r:.80} looks like a heading; make the file's first line `linked_id`")
    if lines and all(map(_ADDRESS.fullmatch, lines)):
        notify("took each line for an ID alone; if they are also the accounts' addresses, put `email` above them")
    return _Layout(0, max(",;\t", key=lambda each: sum(each in line for line in lines)), [""], 0, None)
