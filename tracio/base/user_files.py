"""The one reader of what people write: a file's text, TOML, dates and settings."""

import codecs
import gzip
import io
import logging
import re
import sys
import tomllib
import unicodedata
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path
from typing import IO, Any

from msgspec import inspect

from tracio.base.errors import OperatorError

log = logging.getLogger(__name__)

# Given more to choose from, the detector takes a short file with "müller" or "Mañé" for Polish or Greek.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_NOT_WESTERN = re.compile(rb"[^\0-\x7f\x85\x95-\x97\xa0]{5}|[\xc2\xc3][\x80-\xbf]")  # another script, or some UTF-8
_REMEDY = "save it as UTF-8, which spreadsheets call CSV UTF-8"
_FENCED = re.compile(r"```\w*([\r\n].*[\r\n])```\s*", re.DOTALL)  # as copied from Markdown
_SYNONYMS = {"warn": "warning"}
_LOOKALIKE = re.compile("[\xa0\u2000-\u200f\u2013\u2014\u2018-\u201e\u202f\u3000\ufeff]")
_INVISIBLE = re.compile("[\0\x1a\u200b\u200e\u200f\u2060\ufeff]")

BLOCK_BYTES = 1 << 20
GZIP_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error)


def tidy(values: dict[str, Any], struct: type) -> dict[str, Any]:
    """Choices in any letter case, and numbers with spaces around them. Free text, such as a secret, stays as it is."""
    info, tidied = inspect.type_info(struct), dict(values)
    assert isinstance(info, inspect.StructType)
    for field in info.fields:
        kind = field.type.type if isinstance(field.type, inspect.Metadata) else field.type
        typed = values.get(field.name)
        if not isinstance(typed, str):
            continue
        word = unicodedata.normalize("NFKC", typed).strip().lower()
        if isinstance(kind, inspect.IntType | inspect.FloatType | inspect.BoolType):
            tidied[field.name] = typed.strip()
        elif isinstance(kind, inspect.LiteralType):
            choices = {str(choice).lower(): choice for choice in kind.values}
            tidied[field.name] = choices.get(word, choices.get(_SYNONYMS.get(word, word)))
            if tidied[field.name] is None:
                raise OperatorError(f"bad setting: {field.name} is one of {', '.join(choices)}, not {typed!r}")
    return tidied


def by_name(document: dict[str, Any], names: Collection[str], path: Path) -> dict[str, Any]:
    """Keys in any letter case, with hyphens or underscores."""
    values = {}
    for key, value in document.items():
        name = key.lower().replace("-", "_")
        if name not in names:
            raise OperatorError(f"bad setting: {path} has the unknown field `{key}`{suggestion(name, names, '`')}")
        if name in values:
            raise OperatorError(f"bad setting: {name} is set twice in {path}")
        values[name] = value
    return values


def read_text(path: str, max_bytes: int) -> str:
    """A file that the operator names, or standard input for -."""
    try:
        with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    except (OSError, ValueError) as error:  # the second is for a name with a zero byte
        raise OperatorError(f"cannot read {path!r}: {getattr(error, 'strerror', error)}") from None
    if len(data) > max_bytes:
        raise OperatorError(f"{path} is over the limit of {max_bytes:,} bytes")
    return decoded(data, path)


def read_lines(path: str) -> Iterator[str]:
    """As `read_text`, for a file of any size, which may be gzipped. Every line ends with a line feed."""
    newlines, rest = io.IncrementalNewlineDecoder(None, translate=True), ""
    try:
        with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
            for text in _decoded_blocks(unzipped(file), path):
                *lines, rest = (rest + newlines.decode(text)).split("\n")
                yield from (f"{line}\n" for line in lines)
                if len(rest) > BLOCK_BYTES:
                    raise OperatorError(f"{path} has a line of over {BLOCK_BYTES:,} characters")
    except (OSError, ValueError, *GZIP_ERRORS) as error:
        raise OperatorError(f"cannot read {path!r}: {getattr(error, 'strerror', None) or error}") from None
    yield rest.removesuffix("\x1a") + "\n"


def _decoded_blocks(file: IO[bytes], name: str) -> Iterator[str]:
    """The first block that is not plain ASCII tells the encoding."""
    decoder = None
    while block := file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES):
        if decoder is None and (b"\0" in block or not block.isascii()):
            decoded(block := block + file.read(len(block) % 2 * (b"\0" in block)), name)
            decoder = codecs.getincrementaldecoder(_encoding_of(block))()
        try:
            yield (decoder.decode(block) if decoder else block.decode()).replace("\ufeff", "")
        except UnicodeDecodeError:
            raise OperatorError(f"{name} mixes two encodings; {_REMEDY}") from None


def unzipped(raw: IO[bytes]) -> "io.BufferedReader[Any]":
    """Plain or gzipped. Reading it may raise GZIP_ERRORS."""
    stream: io.BufferedReader[Any] = raw if isinstance(raw, io.BufferedReader) else io.BufferedReader(raw)
    return io.BufferedReader(gzip.GzipFile(fileobj=stream)) if stream.peek(2)[:2] == b"\x1f\x8b" else stream


def decoded(data: bytes, name: str, *, is_strict: bool = True) -> str:
    """A reader that uses only the ASCII in a file need not be strict about the rest."""
    encoding = _encoding_of(data)
    is_guess = is_strict and encoding == "cp1252"
    try:
        text = data.decode(encoding, "strict" if is_strict else "replace")
    except UnicodeDecodeError:
        text = None
    if text is None or (is_guess and _NOT_WESTERN.search(data)):
        raise OperatorError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252; {_REMEDY}")
    if is_strict and "\0" in text:
        raise OperatorError(f"{name} has a zero byte, so it is not plain text; {_REMEDY}")
    if is_guess and (word := re.search(r"\w{0,40}[^\0-\x7f]\w{0,40}", text)):
        log.warning("read %s as Windows-1252, in which it holds %r", name, word[0])
    text = text.removeprefix("\ufeff").removesuffix("\x1a")  # the second ends a file on DOS
    return fenced[1] if (fenced := _FENCED.fullmatch(text)) else text


def _encoding_of(data: bytes) -> str:
    """Valid UTF-8 is never put to a guess. That also spares most commands the detector's 80 ms and 36 MB."""
    with suppress(UnicodeDecodeError):
        if "\0" not in data.decode():
            return "utf-8"
    import chardet

    found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS, compat_names=False)
    return found["encoding"] or "utf-8"


def with_plain_line_ends(text: str) -> str:
    return re.sub("\r\n?", "\n", text)


def plain_spelling(text: str) -> str:
    """One spelling for names that look the same."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def suggestion(typed: str, names: Iterable[str], quote: str = "") -> str:
    """To end a message about an unknown name; empty if none is close."""
    return "".join(f"; did you mean {quote}{close}{quote}?" for close in get_close_matches(typed, names, 1))


def read_toml(name: Path | str, text: str) -> dict[str, Any]:
    text = with_plain_line_ends(text)  # TOML has no lone carriage return, but editors do
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise OperatorError(f"{name} is not valid TOML: {error}{_lookalike(text, error)}") from None
    except RecursionError:
        raise OperatorError(f"{name} is not valid TOML: it is nested too deeply") from None


def _lookalike(text: str, error: Exception) -> str:
    """Names a character in the line of a TOML error that only looks like the right one."""
    place = re.search(r"at line (\d+)", str(error))
    number = int(place[1]) if place else text.count("\n") + 1
    found = _LOOKALIKE.search(text.split("\n")[number - 1])
    return f"; line {number} has a {unicodedata.name(found[0]).lower()}, so type it again" if found else ""


def read_time(typed: str) -> datetime:
    """A date, perhaps with a time, in any spelling that has one reading. Without an offset it is in UTC."""
    from dateutil.parser import parse

    def zone(name: str | None, offset_s: int | None) -> int:
        if name and offset_s is None:
            raise OperatorError(f"{typed!r:.80} has the time zone {name}; give its offset, such as +02:00")
        return offset_s or 0

    text = re.sub("(UTC|GMT) ?(?=[+-])", " ", typed.strip().upper())  # the library takes UTC+2 for west, as POSIX does
    if re.match("[0-9]{4}", text):
        orders = ["YMD"]
    elif re.match(r"[0-9]{1,2}\. ?[0-9]{1,2}\. ?[0-9]{4}", text):
        orders = ["DMY"]
    else:
        orders = ["DMY", "MDY", "YMD"]
    readings: set[datetime] = set()
    for order in orders if len(re.findall("[0-9]+|[A-Z]+", text)) >= 3 else ():
        with suppress(ValueError, ArithmeticError):
            moment = parse(text, default=datetime.min, dayfirst=order == "DMY", yearfirst=order == "YMD", tzinfos=zone)
            if moment.year > datetime.min.year:
                readings.add(moment.astimezone(UTC))
    if len(readings) > 1:
        days = " or ".join(f"{each:%Y-%m-%d}" for each in sorted(readings))
        raise OperatorError(f"{typed!r:.80} is ambiguous: it could be {days}; write the one that you mean")
    if not readings:
        raise OperatorError(f"{typed!r:.80} is not a date such as 2030-01-31, 31 Jan 2030 or 2030-01-31T12:00Z")
    return readings.pop()
