"""The dashboard's pages. They only read, so a read-only key opens all of them."""

import asyncio
import contextlib
from collections import Counter
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from tracio._core.base.errors import Refusal
from tracio._core.base.limits import MAX_LINKED_ID_BYTES
from tracio._core.base.meters import BUDGETS_MS
from tracio._core.events.result import MATCHES
from tracio.addresses import shared_address
from tracio.admin import metrics
from tracio.admin.arrival import stored_event
from tracio.admin.dashboard import sessions
from tracio.admin.dashboard.pages import page
from tracio.admin.guard import Routes, SiteHandler, WithoutKey
from tracio.admin.inputs import VISITOR_ID, bad, body_of
from tracio.admin.office import office_of
from tracio.admin.present import present, present_one
from tracio.clock import now_ms
from tracio.events.query import reports
from tracio.events.query.filters import Filters, address_range
from tracio.events.query.lookup import read_events
from tracio.events.query.reports import DAY_S, HOUR_S
from tracio.events.query.risk_counts import risk_counts
from tracio.events.query.scope import SiteEvents
from tracio.events.query.search import find_events
from tracio.identity.estimate import BIASES, counts_of, estimate
from tracio.ipdata.kinds import ASN, LOCATION
from tracio.ipdata.sources import Credit
from tracio.ipdata.status import credits_of
from tracio.profiles.status import ring_status

PAGE_EVENTS = 30


class Period(NamedTuple):
    label: str
    step_s: int
    steps: int


PERIODS = {
    "24h": Period("24 hours", HOUR_S, 24),
    "7d": Period("7 days", HOUR_S, 7 * 24),
    "30d": Period("30 days", DAY_S, 30),
    "90d": Period("90 days", DAY_S, 90),
}
SHARING_PERIODS = {name: PERIODS[name] for name in ("24h", "7d")}  # these are counted from events, not from rollups


def error_page(request: Request, refusal: Refusal) -> Response:
    return page(request, "error", refusal.status, message=refusal.message)


async def _sign_in(request: Request) -> Response:
    request.state.is_page = True
    _require_own_form(request)
    secret_key = parse_qs((await body_of(request)).decode(errors="replace")).get("key", [""])[0]
    if (access := office_of(request).access(secret_key)) is None:
        if "text/html" in request.headers.get("accept", ""):
            return page(request, "login", 403, is_refused=True)
        raise Refusal(403, "secret_api_key_not_found", "no site has this secret key")
    response, is_https = RedirectResponse("/", 303), request.headers.get("x-forwarded-proto") == "https"
    response.set_cookie(
        sessions.COOKIE, sessions.issue(access), sessions.LIFETIME_S, secure=is_https, httponly=True, samesite="lax"
    )
    return response


async def _sign_out(request: Request) -> Response:
    _require_own_form(request)
    response = RedirectResponse("/", 303)
    response.delete_cookie(sessions.COOKIE)
    return response


def _require_own_form(request: Request) -> None:
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise Refusal(403, "forbidden", "this form was sent by another site")


def _signed_in(view: SiteHandler) -> WithoutKey:
    """A session, which a key opened, stands in for the key."""

    async def endpoint(request: Request) -> Response:
        office, request.state.is_page = office_of(request), True
        access = sessions.verify(office.registry.vault.current(), request.cookies.get(sessions.COOKIE, ""))
        if access is None:
            return page(request, "login", is_refused=False) if request.url.path == "/" else RedirectResponse("/", 303)
        request.state.site, request.state.shared_address = access.site, shared_address(office.board)
        return await view(request, office.events(access.site))

    return WithoutKey(endpoint)


async def _overview(request: Request, events: SiteEvents) -> Response:
    office, period = office_of(request), _period(request, PERIODS)
    traffic = await office.scans.run(reports.traffic, events, period.step_s, period.steps)
    totals = sum(traffic.values(), Counter[str]())
    if not totals and not await office.scans.run(reports.has_traffic, events):
        return await _install(request, events)
    heights = {start: sum(counts[match] for match in MATCHES) for start, counts in traffic.items()}
    risk = await office.scans.run(risk_counts, events, min(traffic))
    shown: dict[str, Any] = {"traffic": traffic, "heights": heights, "totals": totals, "risk": risk}
    return page(request, "overview", periods=PERIODS, period=period, credits=_credits(request), **shown)


def _credits(request: Request) -> list[Credit]:
    """The licences of address data ask for a link on each page that shows it."""
    return credits_of(office_of(request).registry.settings.directory, (LOCATION, ASN))


async def _install(request: Request, events: SiteEvents) -> Response:
    host = request.url.hostname or "localhost"
    endpoint = f"http://{f'[{host}]' if ':' in host else host}:{office_of(request).registry.settings.port}"
    return page(request, "install", endpoint=endpoint, admin=str(request.base_url), is_waiting=request.url.path == "/")


async def _events(request: Request, events: SiteEvents) -> Response:
    """One box for four kinds of value. A linked ID can look like any of the others, so it is always tried too."""
    typed = request.query_params.get("q", "")
    if len(typed) > MAX_LINKED_ID_BYTES:
        raise bad("q", "is too long")
    text = typed.strip()
    if events.parse(text):
        return RedirectResponse(f"/events/{text}", 303)
    readings = {"linked ID": Filters(linked_id=typed)} if text else {"": Filters()}
    if text != typed and text:
        readings["linked ID, trimmed"] = Filters(linked_id=text)
    if VISITOR_ID.fullmatch(text):
        readings = {"visitor": Filters(visitor_id=text), **readings}
    with contextlib.suppress(ValueError):
        readings = {"address": Filters(addresses=address_range(text)), **readings}
    if request.query_params.get("as") == "linked_id":
        readings = {"linked ID": Filters(linked_id=typed)}
    for reading, filters in readings.items():
        listing = await _listing(request, events, filters)
        if listing["events"] and reading == "visitor":
            return RedirectResponse(f"/visitors/{text}", 303)
        if listing["events"]:
            break
    return page(request, "events", reading=reading, **listing)


async def _visitor(request: Request, events: SiteEvents) -> Response:
    visitor_id = request.path_params["visitor_id"]
    if VISITOR_ID.fullmatch(visitor_id):
        listing = await _listing(request, events, Filters(visitor_id=visitor_id))
        if listing["events"]:
            return page(request, "visitor", visitor_id=visitor_id, **listing)
    raise Refusal(404, "visitor_not_found", "this site has no events of that visitor")


async def _event(request: Request, events: SiteEvents) -> Response:
    office = office_of(request)
    stored = await stored_event(office, events, request.path_params["event_id"])
    return page(request, "event", event=await present_one(office, events, stored), credits=_credits(request))


async def _sharing(request: Request, events: SiteEvents) -> Response:
    period, scans = _period(request, SHARING_PERIODS), office_of(request).scans
    start_ms = now_ms() - period.steps * period.step_s * 1000
    devices, accounts = await asyncio.gather(
        scans.run(reports.shared_devices, events, start_ms), scans.run(reports.shared_accounts, events, start_ms)
    )
    return page(request, "sharing", periods=SHARING_PERIODS, period=period, devices=devices, accounts=accounts)


async def _accuracy(request: Request, events: SiteEvents) -> Response:
    office = office_of(request)
    found = estimate(counts_of(office.board.tallies, events.site.id))
    return page(request, "accuracy", found=found, biases=BIASES, every=office.registry.settings.audit_every)


async def _health(request: Request, events: SiteEvents) -> Response:
    office = office_of(request)
    nodes, control = await office.redis.run(ring_status, office.registry), office.registry.vault.current()
    owner = events.site.name if events.site.id in control.layout.dedicated else None
    return page(
        request,
        "health",
        stages={stage: (metrics.stage_times(office.board, stage), ms / 1000) for stage, ms in BUDGETS_MS.items()},
        nodes=[node for node in nodes if node.site == owner],
        move=control.move,
        board=office.board,
        spool_limit_bytes=office.registry.settings.spool_limit_mb << 20,
        lag_s=(now_ms() - office.writer.written_until_ms) / 1000 if office.writer.written_until_ms else None,
    )


async def _listing(request: Request, events: SiteEvents, filters: Filters) -> dict[str, Any]:
    before = request.query_params.get("before")
    after = events.parse(before) if before else None
    if before and after is None:
        raise bad("before", "is not an event of this site")

    def run() -> dict[str, Any]:
        keys = find_events(events, filters, PAGE_EVENTS + 1, after=after)
        older = events.ids.format(*keys[PAGE_EVENTS - 1]) if len(keys) > PAGE_EVENTS else None
        return {"events": present(events, read_events(events, keys[:PAGE_EVENTS]), with_velocity=False), "older": older}

    return await office_of(request).scans.run(run)


def _period(request: Request, periods: dict[str, Period]) -> Period:
    if (name := request.query_params.get("period", "24h")) not in periods:
        raise bad("period", f"must be one of {', '.join(periods)}")
    return periods[name]


ROUTES: Routes = {
    "/login": {"POST": WithoutKey(_sign_in)},
    "/logout": {"POST": WithoutKey(_sign_out)},
    "/": {"GET": _signed_in(_overview)},
    "/events": {"GET": _signed_in(_events)},
    "/events/{event_id}": {"GET": _signed_in(_event)},
    "/visitors/{visitor_id}": {"GET": _signed_in(_visitor)},
    "/sharing": {"GET": _signed_in(_sharing)},
    "/accuracy": {"GET": _signed_in(_accuracy)},
    "/health": {"GET": _signed_in(_health)},
    "/install": {"GET": _signed_in(_install)},
}
