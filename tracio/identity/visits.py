"""Recorded visits: JSON Lines, however they were saved."""

import codecs
import io
import json
import math
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import IO, NamedTuple, NoReturn

import msgspec

from tracio.base.errors import OperatorError
from tracio.base.user_files import GZIP_ERRORS, plain_spelling, unzipped

MAX_LINE_BYTES = 1 << 20
_SECONDS_BELOW = 10**11  # as seconds that is the year 5138, and as milliseconds 1973
_LATEST_MS = 2**47


class VisitRecord(NamedTuple):
    line: int
    time_ms: int
    ip: str
    storage: str | None
    signals: bytes  # as JSON
    device: str | None  # the truth, in a labelled file
    group: str | None


class _Line(msgspec.Struct):
    time: str | float
    ip: str
    signals: msgspec.Raw
    storage: str | int | None = None
    device: str | int | None = None
    group: str | int | None = None


_decoder = msgspec.json.Decoder(_Line)


def _open_text(raw: IO[bytes]) -> io.TextIOWrapper:
    """A recording is too large to read whole. Programs write it, in UTF-8 or, through PowerShell, in UTF-16."""
    stream = unzipped(raw)
    is_wide = stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return io.TextIOWrapper(stream, "utf-16" if is_wide else "utf-8-sig", errors="surrogateescape")


def read_visits(raw: IO[bytes]) -> Iterator[VisitRecord]:
    number = 0
    try:
        text = _open_text(raw)
        while True:
            number += 1
            line = text.readline(MAX_LINE_BYTES)
            if not line:
                return
            if len(line) == MAX_LINE_BYTES:
                raise ValueError(f"it is over the limit of {MAX_LINE_BYTES} bytes")
            line = line.strip().strip("\ufeff\x1a")  # concatenated files keep their marks
            if line and not line.startswith("```"):
                yield _parse(number, line)
    except UnicodeError:
        raise OperatorError(f"line {number}: it is not UTF-8; save the file as UTF-8") from None
    except GZIP_ERRORS as error:
        raise OperatorError(f"line {number}: the gzip file is damaged: {error}") from None
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise OperatorError(f"line {number}: {str(error).replace('$.', '')}") from None


def _parse(number: int, line: str) -> VisitRecord:
    if line.startswith("["):
        raise ValueError("the file must have one object on each line, not a JSON array; `jq -c '.[]'` converts it")
    encoded = line.encode()
    try:
        found = _decoder.decode(encoded)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        # Browsers write half a surrogate pair as an escape, which the server accepts and msgspec does not.
        try:
            loose = json.loads(line, parse_constant=_refuse_constant)
            found = _decoder.decode(json.dumps(loose, ensure_ascii=False).encode(errors="replace"))
        except json.JSONDecodeError as error:
            raise ValueError(f"it is not one JSON object: {error.msg} at column {error.colno}") from None
    signals = bytes(found.signals)
    if not signals.startswith(b"{"):
        raise ValueError("signals must be an object")
    storage, device, group = (
        None if name is None else plain_spelling(str(name)) or None
        for name in (found.storage, found.device, found.group)
    )
    return VisitRecord(number, _time_ms(found.time), found.ip.strip(), storage, signals, device, group)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is no JSON number; write null for a value that is unknown")


def _time_ms(time: str | float) -> int:
    """RFC 3339, UTC if it has no offset; or seconds or milliseconds since 1970."""
    try:
        number = float(time)
        millis = number * 1000 if number < _SECONDS_BELOW else number
    except ValueError:
        try:
            moment = datetime.fromisoformat(str(time).strip().upper().removesuffix(" UTC"))
        except ValueError:
            raise ValueError(f"time {time!r} is neither like 2026-09-08T16:05:57Z nor an epoch time") from None
        millis = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000
    if not (math.isfinite(millis) and 1 <= millis < _LATEST_MS):
        raise ValueError(f"time {time!r} is out of range; an epoch time is in seconds or milliseconds")
    return round(millis)
