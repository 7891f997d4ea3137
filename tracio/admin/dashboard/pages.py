"""HTML from the templates. Everything is escaped, and the policy would stop a script even if it were not."""

import math
from datetime import UTC, datetime
from typing import Any

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse

from tracio.admin.inputs import well_formed

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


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
    "json_text": lambda raw: bytes(raw).decode(),
}


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    shared = {"site": getattr(request.state, "site", None), "path": request.url.path, "query": request.query_params}
    shared["shared_address"] = getattr(request.state, "shared_address", None)
    text = _templates.get_template(f"{template}.html").render(shared | values)
    return HTMLResponse(well_formed(text).replace("\0", "\u2400"), status, HEADERS)
