"""HTML from the templates. Everything is escaped, and the policy would stop a script even if it were not."""

import math
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

import jinja2
import msgspec
from starlette.requests import Request
from starlette.responses import HTMLResponse

from tracio._core.base.errors import Refusal
from tracio._core.risk.table import FINDINGS
from tracio.processes.admin.dashboard.evidence import evidence_in_words
from tracio.processes.admin.dashboard.forms import packed
from tracio.processes.admin.dashboard.list_changes import DEFAULT_DURATIONS, DURATIONS
from tracio.processes.admin.inputs import well_formed
from tracio.processes.admin.state import admin_of

MIN_SAMPLE = 50  # audits; a rate from fewer would mislead
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# A browser that may not keep the answer to a form shows its own error page when one goes back to it.
_KEPT_FOR_HISTORY = HEADERS | {"Cache-Control": "private, no-cache"}
_TRANSIENT = ("before", "after", "done", "ban_visitor", "ban_account", "site")


def _moment(time_ms: int, form: str = "%d %b %Y, %H:%M:%S") -> str:
    return datetime.fromtimestamp(time_ms / 1000, UTC).strftime(form).lstrip("0" if form.startswith("%d") else "")


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "none yet"
    return f"{seconds * 1e6:.0f} µs" if seconds < 1e-3 else f"{seconds * 1e3:,.1f} ms"


def _axis_top(highest: int) -> int:
    """A round number, not below `highest`, whose quarters are whole."""
    unit: int = 10 ** max(len(str(highest // 4)) - 1, 0)
    return 4 * unit * max(math.ceil(highest / 4 / unit), 1)


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "moment": _moment,
    "duration": _duration,
    "axis_top": _axis_top,
    "number": "{:,}".format,
    "share": lambda part, whole=1: f"{part / (whole or 1):.1%}",
    "words": lambda name: name.replace("_", " ").replace(".", ": "),
    "count_in": lambda name, counts: counts[name],
    "zip": zip,
    "packed": packed,
    "counted": lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}",
    "json_text": lambda raw: bytes(raw).decode(),
    "as_json": lambda value: msgspec.json.encode(value).decode(),
    "evidence": evidence_in_words,
}
_templates.globals |= {
    "FINDINGS": {finding.code: finding.message for finding in FINDINGS},
    "DURATIONS": DURATIONS,
    "DEFAULT_DURATIONS": DEFAULT_DURATIONS,
    "MIN_SAMPLE": MIN_SAMPLE,
}


async def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    """Made on a thread, since the API shares the event loop."""
    return await admin_of(request).pages.run(render, request, template, status, **values)


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    def here(**changes: Any) -> str:
        """This page with other parameters, from its first row."""
        kept = {name: value for name, value in request.query_params.items() if name not in _TRANSIENT} | changes
        query = urlencode({name: value for name, value in kept.items() if value not in (None, "")})
        return f"{request.url.path}?{query}" if query else request.url.path

    shared = {name: getattr(request.state, name, None) for name in ("person", "site", "troubles")}
    shared |= {"path": request.url.path, "query": request.query_params, "here": here}
    text = _templates.get_template(f"{template}.html").render(shared | values)
    headers = _KEPT_FOR_HISTORY if request.method == "POST" else HEADERS
    return HTMLResponse(well_formed(text).replace("\0", "\u2400"), status, headers)


def error_page(request: Request, refusal: Refusal) -> HTMLResponse:
    message = "there is no page at this address" if refusal.code == "not_found" else refusal.message
    return render(request, "error", refusal.status, message=message, is_form=request.method == "POST")


def wants_html(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/v4/")


def is_https(request: Request) -> bool:
    return request.headers.get("x-forwarded-proto", "").partition(",")[0].strip().lower() == "https"
