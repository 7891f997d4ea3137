"""A kind's one file in the data directory. It is only ever replaced whole, by a rename.

The file is the data, a label in JSON, and a footer with the label's size, the format's version and a checksum of both.
These come last, so that mapped data starts on a page.
"""

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from tracio.addresses.kinds import DataKind
from tracio.base.errors import OperatorError
from tracio.base.files import locked
from tracio.base.formats import Format

FOLDER = "ipdata"
CHUNK_BYTES = 1 << 20
MAX_LABEL_BYTES = 64 << 10
_ENTRY_NAMES = {"mmdb": ("record", "records"), "ranges": ("entry", "entries"), "keys": ("key", "keys")}
_MAGIC = b"tracioip"
_FOOTER = struct.Struct("<III8s")  # checksum, label's size, version, magic


class Label(msgspec.Struct, frozen=True, kw_only=True):
    sources: list[str]  # file names, or URLs without their secrets
    is_fetched: bool  # by `update`, which may therefore replace it
    stored_at: int
    entries: int
    asns: int = 0  # those of a list's entries that are AS numbers
    title: str = ""  # an MMDB file's own name for its type
    built_at: int = 0  # by the publisher, if the file says when

    def count(self, kind: DataKind) -> str:
        one, many = _ENTRY_NAMES[kind.form]
        return f"{self.entries:,} {one if self.entries == 1 else many}"


class DataFile(NamedTuple):
    file: IO[bytes]
    label: Label
    size: int  # of the data

    def data(self) -> bytes:
        return os.pread(self.file.fileno(), self.size, 0)


def path_of(directory: Path, kind: DataKind) -> Path:
    return directory / FOLDER / f"{kind.name}.data"


@contextmanager
def opened(directory: Path, kind: DataKind, *, check_data: bool = True) -> Iterator[DataFile]:
    """Raises FileNotFoundError if there is no such data, and OperatorError if it is damaged."""
    path = path_of(directory, kind)
    with path.open("rb") as file:
        end = file.seek(max(file.seek(0, os.SEEK_END) - _FOOTER.size, 0))
        checksum, label_size, version, magic = _FOOTER.unpack(file.read(_FOOTER.size).ljust(_FOOTER.size))
        if magic != _MAGIC or label_size > min(end, MAX_LABEL_BYTES):
            raise OperatorError(f"{path} is damaged, or was not put there by `tracio ipdata`")
        Format.ADDRESS_DATA.require(version, path)
        if check_data and checksum != _checksum(file, end):
            raise OperatorError(f"{path} is damaged: its checksum is wrong")
        size = file.seek(end - label_size)
        try:
            yield DataFile(file, msgspec.json.decode(file.read(label_size), type=Label), size)
        except (ValueError, msgspec.DecodeError) as error:
            raise OperatorError(f"{path} is damaged: {error}") from None


@contextmanager
def draft(directory: Path, kind: DataKind) -> Iterator[Path]:
    """Where a kind's next file is put together, by one command at a time. The next clears what a killed one left."""
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    (directory / FOLDER).mkdir(mode=0o700, exist_ok=True)
    path = directory / FOLDER / f".{kind.name}.draft"
    with locked(path.with_suffix(".lock")):
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)


def publish(draft: Path, label: Label, target: Path) -> None:
    encoded = msgspec.json.encode(label)
    if len(encoded) > MAX_LABEL_BYTES:
        raise OperatorError(f"the names of the sources take more than the limit of {MAX_LABEL_BYTES:,} bytes")
    with draft.open("a+b") as file:
        file.write(encoded)
        file.write(_FOOTER.pack(_checksum(file, file.tell()), len(encoded), Format.ADDRESS_DATA.version, _MAGIC))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(target)


def _checksum(file: IO[bytes], size: int) -> int:
    checksum = file.seek(0)
    for start in range(0, size, CHUNK_BYTES):
        checksum = zlib.crc32(file.read(min(CHUNK_BYTES, size - start)), checksum)
    return checksum
