"""A batch of events, and its form as a spool file: a header, the columns' names and types, then rows in RowBinary.

A file names its own columns, so any later release can insert it.
"""

import json
import re
import struct
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

from tracio._core.events.row import ROW_FORMAT
from tracio._core.events.rows import RowFormat
from tracio.base.formats import Format

MAGIC = b"TRSP"
HEADER = struct.Struct("<4sHIII")  # magic, format, rows, bytes after the header, their CRC-32
_LINE = re.compile(rb"([^\n]*)\n")
_VERSION = Format.SPOOL_FILE.version


class Batch(NamedTuple):
    rows: bytes
    size: int  # in events
    row_format: RowFormat = ROW_FORMAT

    @classmethod
    def of(cls, rows: Sequence[bytes], row_format: RowFormat) -> Self:
        return cls(b"".join(rows), len(rows), row_format)

    def split(self) -> list[bytes]:
        return self.row_format.split(self.rows)


class DamagedBatch(Exception):
    pass


def preamble(batch: Batch) -> bytes:
    """What its file has before the rows."""
    line = _column_line(batch.row_format)
    checksum = zlib.crc32(batch.rows, _checksum(line))
    return HEADER.pack(MAGIC, _VERSION, batch.size, len(line) + len(batch.rows), checksum) + line


def encode(batch: Batch) -> bytes:
    return preamble(batch) + batch.rows


def open_ended(row_format: RowFormat) -> bytes:
    """The start of a file to which rows are added. Its header is as if the file had been cut short."""
    return HEADER.pack(MAGIC, _VERSION, 0, 2**32 - 1, 0) + _column_line(row_format)


def decode(data: bytes) -> Batch:
    """A right checksum outweighs the rest of the header. A file that was cut short gives its whole rows."""
    if len(data) < HEADER.size:
        return Batch(b"", 0)
    magic, version, _, size, checksum = HEADER.unpack_from(data)
    rest = memoryview(data)[HEADER.size :]
    for body in (rest, rest[:size]):
        if body and _checksum(body) == checksum:
            return _whole_rows(body)
    if magic != MAGIC or not version:
        raise DamagedBatch("it has no header")
    Format.SPOOL_FILE.require(version)
    if len(rest) >= size or version < _VERSION:
        raise DamagedBatch("its checksum is wrong")
    return _whole_rows(rest)


def is_cut(data: bytes) -> bool:
    """Whether the file is shorter than its header says."""
    return len(data) < HEADER.size or len(data) - HEADER.size < HEADER.unpack_from(data)[3]


def _whole_rows(body: memoryview) -> Batch:
    """Counts them, since no checksum covers the header's count."""
    if (line := _LINE.match(body)) is None:
        return Batch(b"", 0)
    row_format, rows = _row_format(line[1]), body[line.end() :]
    count, size = row_format.measure(rows)
    return Batch(bytes(rows[:size]), count, row_format)


def _checksum(body: bytes | memoryview) -> int:
    """It covers the version too."""
    return zlib.crc32(body, _VERSION)


@lru_cache(maxsize=16)
def _column_line(row_format: RowFormat) -> bytes:
    return json.dumps(dict(row_format.columns), separators=(",", ":")).encode() + b"\n"


@lru_cache(maxsize=16)
def _row_format(column_line: bytes) -> RowFormat:
    try:
        row_format = RowFormat(json.loads(column_line).items())
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise DamagedBatch(f"its columns cannot be read: {error}") from None
    if row_format.columns[:3] != ROW_FORMAT.columns[:3]:
        raise DamagedBatch("its rows do not begin with the site, the visitor and the time")
    return row_format
