"""What a request brings, checked. Every refusal names the parameter at fault."""

import asyncio
import json
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import UNSET, Meta, UnsetType, inspect
from starlette.requests import Request

from tracio._core.base.errors import Refusal, malformed, too_large
from tracio._core.base.limits import (
    MAX_BODY_BYTES,
    MAX_JSON_DEPTH,
    MAX_LINKED_ID_BYTES,
    MAX_TAGS_BYTES,
    MAX_URL_BYTES,
    REQUEST_TIMEOUT_S,
)
from tracio.base.clock import DAY_MS, now_ms
from tracio.control.document import Site
from tracio.events.query.filters import END_OF_TIME_MS, Filters, address_range
from tracio.events.shapes import Outcome
from tracio.processes.admin.risk_search import RiskSearch

DEFAULT_SEARCH_DAYS = 7
VISITOR_ID = re.compile(r"[A-Za-z0-9]{20}")
SDK_TELEMETRY = "ii"  # Fingerprint's SDKs add their name and version to every call

T = TypeVar("T")
VisitorId = Annotated[str, Meta(pattern=f"^{VISITOR_ID.pattern}$", max_length=20)]
LinkedId = Annotated[str, Meta(min_length=1, max_length=MAX_LINKED_ID_BYTES)]
Url = Annotated[str, Meta(min_length=1, max_length=MAX_URL_BYTES)]
Time = Annotated[str, Meta(description="Unix milliseconds or RFC 3339; inclusive")]


class NoParameters(msgspec.Struct):
    pass


class EventOptions(msgspec.Struct):
    ruleset_id: (
        Annotated[str, Meta(min_length=1, max_length=256, description="any ID names the site's rules")] | None
    ) = None


class AccountQuery(msgspec.Struct):
    linked_id: LinkedId
    dry_run: Annotated[bool, Meta(description="say what would go, and change nothing")] = False


class SubjectQuery(msgspec.Struct):
    visitor_id: VisitorId | None = None
    linked_id: LinkedId | None = None


class Export(SubjectQuery):
    attempted: Annotated[bool, Meta(description="also the account's failed attempts on other devices")] = False


class EventQuery(RiskSearch):
    visitor_id: VisitorId | None = None
    linked_id: LinkedId | None = None
    account: Annotated[LinkedId, Meta(description="as linked_id, with the events that only attempted it")] | None = None
    high_recall_id: VisitorId | None = None
    ip_address: Annotated[str, Meta(description="an address or a CIDR range")] | None = None
    url: Url | None = None
    origin: Url | None = None
    suspect: bool | None = None
    decision: Outcome | None = None
    start: Time | None = None
    end: Time | None = None
    reverse: Annotated[bool, Meta(description="oldest first")] = False
    limit: Annotated[int, Meta(ge=1, le=100)] = 10
    pagination_key: str | None = None
    total_hits: Annotated[int, Meta(ge=1, le=1000, description="count the matches, up to this")] | None = None

    def filters(self, site: Site) -> Filters:
        start = now_ms() - DEFAULT_SEARCH_DAYS * DAY_MS if self.start is None else _time("start", self.start)
        end = END_OF_TIME_MS if self.end is None else _time("end", self.end)
        if self.start is not None and self.end is not None and start > end:
            raise bad("start", "is after end")
        if self.account and self.linked_id:
            raise bad("account", "cannot be given with linked_id")
        try:
            addresses = None if self.ip_address is None else address_range(self.ip_address, site.truncate_addresses)
        except ValueError:
            raise bad("ip_address", "must be an address or a CIDR range") from None
        return Filters(
            start=start,
            end=end,
            visitor_id=self.visitor_id,
            candidate_id=self.high_recall_id,
            linked_id=self.linked_id or self.account,
            with_attempts=bool(self.account),
            addresses=addresses,
            url=self.url,
            origin=None if self.origin is None else _origin(self.origin),
            suspect=self.suspect,
            decision=self.decision,
            risk=self.risk_filters(),
        )


class EventUpdate(msgspec.Struct):
    linked_id: Annotated[str, Meta(description="empty to unlink the event")] | UnsetType = UNSET
    tags: dict[str, Any] | UnsetType = UNSET
    suspect: bool | UnsetType = UNSET


def bad(name: str, problem: str) -> Refusal:
    return malformed("request_cannot_be_parsed", f"{well_formed(name[:100])} {problem}")


def well_formed(text: str) -> str:
    """Half a surrogate pair becomes U+FFFD, as it does when a browser sends one."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def parameters(request: Request, shape: type[T]) -> T:
    return checked(request.query_params.multi_items(), shape)


def checked(given: Iterable[tuple[str, str]], shape: type[T]) -> T:
    is_repeatable = _repeatable(shape)  # type: ignore[arg-type]
    values: dict[str, Any] = {}
    for name, value in given:
        if name == SDK_TELEMETRY:
            continue
        if name not in is_repeatable:
            raise bad(name, "is not a parameter that tracio can honour")
        if name in values and not is_repeatable[name]:
            raise bad(name, "is given twice")
        values[name] = [*values.get(name, ()), value] if is_repeatable[name] else value
    try:
        parsed = msgspec.convert(values, shape, strict=False)
    except msgspec.ValidationError as error:
        problem, _, name = str(error).partition(" - at `$.")
        raise bad(name.rstrip("`") or "the query", f"is invalid: {problem}") from None
    for name in values:
        if getattr(parsed, name) is None:  # the text "null", which would otherwise switch its filter off
            raise bad(name, "cannot be null")
    return parsed


@cache
def _repeatable(shape: type) -> dict[str, bool]:
    """Each parameter of the shape, and whether it is a list."""
    info = inspect.type_info(shape)
    assert isinstance(info, inspect.StructType)
    return {
        field.name: any(isinstance(kind, inspect.ListType) for kind in getattr(field.type, "types", ()))
        for field in info.fields
    }


async def body_of(request: Request, max_bytes: int = MAX_BODY_BYTES) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(REQUEST_TIMEOUT_S):
            async for chunk in request.stream():
                body += chunk
                if len(body) > max_bytes:
                    raise too_large("the body", max_bytes)
    except TimeoutError:
        raise Refusal(408, "request_read_timeout", "the body did not arrive in time") from None
    return bytes(body)


async def struct_of(request: Request, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(await body_of(request), type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise bad("the body", f"is invalid: {str(error).replace('$.', ''):.300}") from None


def updated_fields(body: bytes) -> dict[str, str]:
    """The fields of a PATCH as they are stored. The content type is ignored: the Node SDK says text/plain."""
    try:
        given = json.loads(body)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise bad("the body", "must be a JSON object")
    fields = {}
    for name, value in given.items():
        if name not in EventUpdate.__struct_fields__:
            raise bad(name, "cannot be updated")
        if value is not None:
            fields[name] = {"linked_id": _linked_id, "tags": _tags, "suspect": _suspect}[name](value)
    if not fields:
        raise bad("the body", "must set linked_id, tags or suspect")
    return fields


def _linked_id(value: object) -> str:
    if not isinstance(value, str) or len(well_formed(value).encode()) > MAX_LINKED_ID_BYTES:
        raise bad("linked_id", f"must be a string of at most {MAX_LINKED_ID_BYTES} bytes")
    return well_formed(value)


def _tags(value: object) -> str:
    if not isinstance(value, dict) or _is_deeper(value, MAX_JSON_DEPTH):
        raise bad("tags", f"must be an object, nested at most {MAX_JSON_DEPTH} deep")
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    except ValueError:
        raise bad("tags", "holds a number that JSON cannot") from None
    encoded = text.encode(errors="backslashreplace")  # which spells a lone surrogate as JSON does
    if len(encoded) > MAX_TAGS_BYTES:
        raise bad("tags", f"is over the limit of {MAX_TAGS_BYTES} bytes")
    return encoded.decode()


def _is_deeper(value: object, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    return not depth or any(_is_deeper(v, depth - 1) for v in (value.values() if isinstance(value, dict) else value))


def _suspect(value: object) -> str:
    if not isinstance(value, bool):
        raise bad("suspect", "must be true or false")
    return json.dumps(value)


def _time(name: str, text: str) -> int:
    if re.fullmatch(r"[0-9]{1,19}", text):
        return int(text)
    try:
        moment = datetime.fromisoformat(re.sub(r" (?=\d\d:\d\d$)", "+", text.upper()))  # an unescaped + is a space
    except ValueError:
        raise bad(name, "must be Unix milliseconds or an RFC 3339 time") from None
    return max(round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000), 0)


def _origin(text: str) -> str:
    try:
        url = urlsplit(text)
        if url.scheme and url.netloc and url.path in ("", "/") and text.isascii():
            return f"{url.scheme}://{url.netloc.lower()}"
    except ValueError:
        pass
    raise bad("origin", "must be an origin such as https://example.com")
