"""Checks a new file whole, and only then puts it in the old one's place."""

import io
import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tracio._core.risk.mmdb import Mmdb
from tracio.addresses import store
from tracio.addresses.keys import AgentKey, read_directory
from tracio.addresses.kinds import ASN, LOCATION, DataKind
from tracio.addresses.lists import Entries
from tracio.addresses.store import Label
from tracio.base.clock import now_ms
from tracio.base.errors import OperatorError
from tracio.base.files import open_private
from tracio.base.user_files import GZIP_ERRORS, decoded, unzipped, with_plain_line_ends

MAX_BYTES = {"mmdb": 2 << 30, "ranges": 128 << 20, "keys": 1 << 20}  # of one input, once it is unpacked
_MMDB_MARK = b"\xab\xcd\xefMaxMind.com"
_MMDB_TAIL_BYTES = 128 << 10
_ARCHIVES = (b"PK\3\4", b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_LATEST_S = 10**10


class Refused(OperatorError):
    """An input could not be read, or failed its check. The ValueError that says so is the cause."""


class Input(NamedTuple):
    name: str  # a path, or a URL without its secrets
    owner: str  # whose keys these would be
    open: Callable[[], AbstractContextManager["io.BufferedReader[Any]"]]


def import_data(
    directory: Path,
    kind: DataKind,
    inputs: list[Input],
    notify: Callable[[str], None],
    *,
    is_fetched: bool = False,
    skip_bad_lines: bool = False,
) -> Label:
    """Makes one file of all the inputs. If any of them is refused, nothing changes."""
    if kind.form == "mmdb" and len(inputs) > 1:
        raise OperatorError(f"{kind.name} data is one MMDB file, not {len(inputs)}")
    label = Label(sources=[each.name for each in inputs], is_fetched=is_fetched, stored_at=now_ms(), entries=0)
    entries, keys = Entries(), list[AgentKey]()
    with store.draft(directory, kind) as draft:
        for each in inputs:
            try:
                with each.open() as stream:
                    _unpack(stream, draft, MAX_BYTES[kind.form])
                _check_form(draft, kind)
                if kind.form == "mmdb":
                    label, remarks = _compiled(draft, kind, label), list[str]()
                elif kind.form == "ranges":
                    remarks = entries.read(_text_of(draft), skip_bad_lines=skip_bad_lines)
                else:
                    found, remarks = read_directory(_text_of(draft), each.owner)
                    keys += found
            except ValueError as error:
                raise Refused(f"{each.name}: {error}") from error
            for remark in remarks:
                notify(f"{each.name}: {remark}")
        if kind.form != "mmdb":
            draft.write_bytes(msgspec.json.encode(keys) if keys else entries.compiled())
            label = msgspec.structs.replace(label, entries=len(keys) + len(entries), asns=len(entries.asns))
        store.publish(draft, label, store.path_of(directory, kind))
    return label


def _unpack(stream: "io.BufferedReader[Any]", target: Path, limit: int) -> None:
    source = unzipped(stream)
    with open_private(target) as file:
        try:
            while chunk := source.read(store.CHUNK_BYTES):
                if file.tell() + len(chunk) > limit:
                    raise ValueError(f"it is over the limit of {limit >> 20:,} MB")
                file.write(chunk)
        except GZIP_ERRORS as error:
            raise ValueError(f"the gzip file is cut short or damaged: {error}") from None


def _check_form(path: Path, kind: DataKind) -> None:
    """Refuses a file of the wrong type, and says what it is."""
    with path.open("rb") as file:
        head = file.read(512)
        file.seek(max(path.stat().st_size - _MMDB_TAIL_BYTES, 0))
        is_mmdb = _MMDB_MARK in file.read()
    if not head:
        raise ValueError("it is empty")
    if head.startswith(_ARCHIVES) or head[257:262] == b"ustar":
        raise ValueError("it is an archive or a spreadsheet; unpack it, or save it as CSV")
    if not is_mmdb and head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise ValueError("it is a web page, perhaps one that reports an error")
    if is_mmdb and kind.form != "mmdb":
        raise ValueError(f"it is an MMDB file, and only {LOCATION.name} and {ASN.name} data are")
    if not is_mmdb and kind.form == "mmdb":
        raise ValueError("it is not an MMDB file, or it is cut short")


def _compiled(path: Path, kind: DataKind, label: Label) -> Label:
    """Puts the compiled form in the MMDB file's place."""
    try:
        mmdb = Mmdb(path)
        path.unlink()  # the library has mapped it
        with open_private(path) as file:
            mmdb.compile(file)
    except ValueError as error:
        raise ValueError(f"the MMDB file is damaged: {error}") from None
    counts = {LOCATION: mmdb.places, ASN: mmdb.asns}
    if not counts[kind]:
        hint = "".join(f"; it holds {other.name} data" for other, count in counts.items() if count)
        raise ValueError(f"none of its records has {'a place' if kind is LOCATION else 'an AS number'}{hint}")
    built_at = mmdb.built_s * 1000 if mmdb.built_s < _LATEST_S else 0
    return msgspec.structs.replace(label, entries=counts[kind], title=mmdb.title, built_at=built_at)


def _text_of(path: Path) -> str:
    """Entries are ASCII, so other columns and comments may be in any encoding."""
    return with_plain_line_ends(decoded(path.read_bytes(), path.name, is_strict=False))


def from_files(paths: Iterable[Path]) -> list[Input]:
    def input_of(path: Path) -> Input:
        name = os.fsencode(path.absolute()).decode(errors="replace")
        return Input(name, Path(name).name.removesuffix(".gz").removesuffix(".json"), lambda: path.open("rb"))

    return [input_of(path) for path in paths]
