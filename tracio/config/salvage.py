"""Copies of the control document in the private Redis's files, found without starting it.

The search can be crude, since a sealed document proves itself. Redis stores it uncompressed.
"""

import mmap
import re
from collections.abc import Iterator
from pathlib import Path

# What follows the key: a length as a command has it, or in one of a snapshot's two forms; then the document's header.
_LENGTH = rb"(?:\r\n\$(?P<text>\d{1,9})\r\n|(?P<short>[\x40-\x7f].)|\x80(?P<long>.{4}))(?=\d{24})"


def private_copies(directory: Path, key: str) -> Iterator[bytes]:
    pattern = re.compile(re.escape(key.encode()) + _LENGTH, re.DOTALL)
    for path in (directory / "redis").rglob("appendonly.aof*"):
        if not path.stat().st_size:
            continue
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            for found in pattern.finditer(data):
                text, short, long = found.groups()
                size = int(text) if text else int.from_bytes(short) & 0x3FFF if short else int.from_bytes(long)
                yield data[found.end() : found.end() + size]
