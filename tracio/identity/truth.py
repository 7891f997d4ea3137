"""The true device of each visit: a CSV file, as people and spreadsheets save it."""

import csv
import io
import logging
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, NamedTuple

from tracio.base.errors import OperatorError
from tracio.base.user_files import GZIP_ERRORS, decoded, plain_spelling, unzipped

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 256 << 20
MAX_LINES_TO_HEADER = 50
_COLUMNS = ("device", "group")
_DECLARED_DELIMITER = re.compile(r'"?sep=([^"\n])', re.IGNORECASE)
_END = "\u2060\x1a"  # an empty last row, unless an open quotation mark swallows it


class Truth(NamedTuple):
    line: int
    device: str
    group: str | None


def read_truth(raw: IO[bytes]) -> Iterator[Truth]:
    devices: dict[str, str] = {}  # the first spelling of each, by its lower case
    groups: dict[str, str] = {}
    has_warned = False
    for line, device, group in _rows(_lines(raw)):
        if not device:
            raise _fault(line, "the device is empty; every visit needs one")
        if (first := devices.setdefault(device.casefold(), device)) != device and not has_warned:
            log.warning("the truth file's line %d: %r and %r count as two devices", line, first, device)
            has_warned = True
        yield Truth(line, device, groups.setdefault(group.casefold(), group) or None)


def _lines(raw: IO[bytes]) -> Iterator[str]:
    try:
        data = unzipped(raw).read(MAX_FILE_BYTES + 1)
    except GZIP_ERRORS as error:
        raise OperatorError(f"the truth file is a damaged gzip file: {error}") from None
    if len(data) > MAX_FILE_BYTES:
        raise OperatorError(f"the truth file is over the limit of {MAX_FILE_BYTES:,} bytes")
    for number, line in enumerate(io.StringIO(decoded(data, "the truth file"), newline=None), 1):
        if len(line) >= csv.field_size_limit():
            raise _fault(number, f"it is over the limit of {csv.field_size_limit()} characters")
        yield "\n" if line.startswith("```") or not plain_spelling(line).strip(" ,;") else line


def _rows(lines: Iterator[str]) -> Iterator[tuple[int, str, str]]:
    top = list(islice(lines, MAX_LINES_TO_HEADER))
    header_line, delimiter, names = _find_header(top)
    reader = csv.reader(chain(top[header_line:], lines, [_END]), delimiter=delimiter, skipinitialspace=True)
    line = header_line + 1
    try:
        for row in reader:
            cells = list(map(plain_spelling, row))
            found = dict(zip(names, cells, strict=False))
            if row and row[-1].endswith(_END) and reader.line_num + header_line > line:
                raise _fault(line, "a quotation mark is not closed")
            if any(cells[len(names) :]):
                raise _fault(line, f"it has more cells than the header; quote any value that holds {delimiter!r}")
            if any(cells) and [cell.casefold() for cell in cells] != names:  # joined files repeat their header
                yield line, found.get("device", ""), found.get("group", "")
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise _fault(line, f"{error}; is a quotation mark not closed?") from None


def _find_header(top: list[str]) -> tuple[int, str, list[str]]:
    """Its line, delimiter and names: the first that names the most columns, since a title may name one."""
    declared = _DECLARED_DELIMITER.match(top[0]) if top else None
    readings = [
        (number, delimiter, [plain_spelling(cell).casefold() for cell in row])
        for number, line in enumerate(top, 1)
        for delimiter in (declared[1] if declared else "") + ",;\t|"
        for row in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    ]
    headers = [reading for reading in readings if "device" in reading[2]]
    if not headers:
        first = plain_spelling(next((line for line in top[bool(declared) :] if line.strip()), ""))
        found = f"has no `device` column in its header; it starts with {first[:60]!r}" if first else "is empty"
        raise OperatorError(f"the truth file {found}")
    line, delimiter, names = max(headers, key=lambda reading: "group" in reading[2])
    for name in _COLUMNS:
        if names.count(name) > 1:
            raise _fault(line, f"there are two `{name}` columns; keep one")
    return line, delimiter, names


def _fault(line: int, cause: str) -> OperatorError:
    return OperatorError(f"the truth file's line {line}: {cause}")
