"""Spool files, format 1 to 2. Format 1 did not name its columns, and its checksum did not cover its version."""

import json
import zlib
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from tracio._core.events.rows import RowFormat
from tracio.base.errors import OperatorError
from tracio.base.files import write_atomically
from tracio.base.formats import Format
from tracio.events.ingest.batch import HEADER, MAGIC, Batch, encode


def migrate(directory: Path) -> None:
    """Each file keeps its name and its rows, so an insert that was under way is still recognised as a retry."""
    row_format = RowFormat(json.loads((files(__package__) / "m0002_spool.json").read_bytes()).items())
    for path in (*directory.glob("spool/*.batch"), *directory.glob("rejected/*.batch")):
        if (rows := old_rows(path)) is None:
            continue
        count, size = row_format.measure(rows)
        try:
            write_atomically(path, encode(Batch(rows[:size], count, row_format)))
        except OSError as error:
            raise OperatorError(f"cannot convert {path}: {error}; check that its disk has room") from error


def old_rows(path: Path) -> bytes | None:
    """A right checksum outweighs the rest of the header. A file that was cut short gives what it has."""
    with suppress(OSError), path.open("rb") as file:  # the writer reports a file that cannot be read
        if len(header := file.read(HEADER.size)) < HEADER.size:
            return None
        magic, version, _, size, checksum = HEADER.unpack(header)
        if version == Format.SPOOL_FILE.version:
            return None
        rest = file.read()
        for rows in (rest, rest[:size]):
            if rows and zlib.crc32(rows) == checksum:
                return rows
        if (magic, version) == (MAGIC, 1) and len(rest) < size:
            return rest
    return None
