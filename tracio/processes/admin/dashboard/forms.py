"""What a page's forms send."""

import base64
from typing import TypeVar
from urllib.parse import parse_qsl, urlsplit

from starlette.datastructures import QueryParams
from starlette.requests import Request

from tracio._core.base.errors import Refusal
from tracio.decisions.lists.entries import MAX_NOTE_LENGTH
from tracio.processes.admin.inputs import bad, body_of, checked

T = TypeVar("T")

MAX_FIELDS = 25_000


async def read_form(request: Request, max_bytes: int) -> QueryParams:
    """Refuses one that another site has sent. Browsers say Sec-Fetch-Site only over HTTPS and to localhost."""
    headers = request.headers
    if "sec-fetch-site" in headers or "origin" not in headers:
        is_own = headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    else:
        is_own = headers["origin"].partition("://")[2] in (headers.get("host"), headers.get("x-forwarded-host"))
    if not is_own:
        raise Refusal(403, "forbidden", "this form was sent by another site")
    text = (await body_of(request, max_bytes)).decode(errors="replace")
    try:
        return QueryParams(parse_qsl(text, max_num_fields=MAX_FIELDS))
    except ValueError:
        raise bad("the form", f"has over {MAX_FIELDS:,} fields") from None


def note_of(form: QueryParams) -> str:
    if len(note := form.get("note", "").strip()) > MAX_NOTE_LENGTH:
        raise bad("the note", f"is over {MAX_NOTE_LENGTH:,} characters long")
    return note


def asked(request: Request, shape: type[T]) -> T:
    """The parameters that the shape has. A form sends its empty fields too."""
    names = shape.__struct_fields__  # type: ignore[attr-defined]
    return checked(((name, value) for name, value in request.query_params.items() if value and name in names), shape)


def local_path(text: str | None) -> str:
    """Where to go next, which must be one of our own pages."""
    if text and text.isascii() and text.isprintable() and text[0] == "/" and text[1:2] not in ("/", "\\"):
        return urlsplit(text)._replace(fragment="").geturl()
    return "/"


def packed(text: str) -> str:
    """A name for a hidden field. Browsers would rewrite its line ends and its zero bytes."""
    return base64.urlsafe_b64encode(text.encode()).decode()


def unpacked(text: str) -> str:
    try:
        return base64.urlsafe_b64decode(text).decode()
    except ValueError:
        raise bad("the form", "is damaged") from None
