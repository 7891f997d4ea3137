"""Searching events, and accounts by part of their name."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from tracio._core.base.errors import Refusal
from tracio.base.clock import DAY_MS
from tracio.decisions.graph.subjects import accounts_named
from tracio.events.query.filters import Filters, address_range
from tracio.events.query.scope import SiteEvents
from tracio.processes.admin.arrival import caught_up
from tracio.processes.admin.dashboard.downloads import download, fields, is_download
from tracio.processes.admin.dashboard.forms import asked
from tracio.processes.admin.dashboard.listing import Listing, download_events, listing_of
from tracio.processes.admin.dashboard.pages import page
from tracio.processes.admin.inputs import VISITOR_ID, EventQuery, LinkedId, checked
from tracio.processes.admin.state import admin_of

PAGE_ACCOUNTS = 100
SUGGESTED_ACCOUNTS = 10
EXPORTED_ACCOUNTS = 20_000  # at a time

_FILTERS = ("finding", "decision", "country", "start", "end")
# "To" includes the whole of the day, minute or second that it names.
_UNITS_MS = {r"\d{4}-\d\d-\d\d": DAY_MS, r".{11}\d\d:\d\d": 60_000, r".{11}\d\d:\d\d:\d\d": 1_000}


class _Typed(msgspec.Struct):
    q: LinkedId = ""
    score: Annotated[int, Meta(ge=0, le=10**6)] = 0


class _Part(msgspec.Struct):
    q: LinkedId = ""
    after: LinkedId = ""


async def search_events(request: Request, events: SiteEvents) -> Response:
    admin = admin_of(request)
    try:
        typed = asked(request, _Typed)
        text, narrowing = typed.q.strip(), _narrowing(request, events, typed.score)
    except Refusal as refusal:
        if is_download(request):
            raise
        nothing = {"reading": "", "listing": Listing([], None, None), "accounts": [], "has_more": False}
        return await page(request, "events", 400, problem=refusal.message, **nothing)
    if events.parse(text):
        return RedirectResponse(f"/events/{text}", 303)
    await caught_up(admin)
    for reading, filters in _readings(request, events, typed.q, narrowing).items():  # noqa: B007
        listing = await listing_of(request, events, filters)
        if listing.events:
            break
    if is_download(request):
        return await download_events(request, events, filters)
    if listing.events and reading == "visitor" and narrowing == Filters() and "as" not in request.query_params:
        return RedirectResponse(f"/visitors/{text}", 303)
    accounts = []
    if text and not listing.events and narrowing == Filters():
        accounts = await admin.scans.run(accounts_named, events, text, SUGGESTED_ACCOUNTS + 1)
    shown: dict[str, Any] = {"accounts": accounts[:SUGGESTED_ACCOUNTS], "has_more": len(accounts) > SUGGESTED_ACCOUNTS}
    return await page(request, "events", reading=reading, listing=listing, problem="", **shown)


async def search_accounts(request: Request, events: SiteEvents) -> Response:
    admin, part = admin_of(request), asked(request, _Part)
    text = part.q.strip()

    def pages(after: str = "") -> Iterator[list[dict[str, Any]]]:
        while found := accounts_named(events, text, EXPORTED_ACCOUNTS, after):
            yield [each._asdict() for each in found]
            after = found[-1].name

    await caught_up(admin)
    if is_download(request):
        return await download(request, "accounts", pages(), fields("name", "last_seen_at"))
    found = await admin.scans.run(accounts_named, events, text, PAGE_ACCOUNTS + 1, part.after) if text else []
    following = found[PAGE_ACCOUNTS - 1].name if len(found) > PAGE_ACCOUNTS else None
    return await page(request, "accounts", accounts=found[:PAGE_ACCOUNTS], following=following)


def _narrowing(request: Request, events: SiteEvents, score: int) -> Filters:
    given = {"start": "0"} | {name: text for name in _FILTERS if (text := request.query_params.get(name, "").strip())}
    if score:
        given["min_suspect_score"] = str(score - 1)
    filters = checked(given.items(), EventQuery).filters(events.site)
    unit_ms = next((ms for pattern, ms in _UNITS_MS.items() if re.fullmatch(pattern, given.get("end", ""))), 1)
    return replace(filters, end=filters.end + unit_ms - 1)


def _readings(request: Request, events: SiteEvents, typed: str, narrowing: Filters) -> dict[str, Filters]:
    """One box for several kinds of value. An account can look like any of the others, so it is always tried too."""
    by_name = replace(narrowing, with_attempts=True)
    if request.query_params.get("as") == "linked_id" and typed:
        return {"account": replace(by_name, linked_id=typed)}
    if not (text := typed.strip()):
        return {"": narrowing}
    readings = {}
    with contextlib.suppress(ValueError):
        readings["address"] = replace(narrowing, addresses=address_range(text, events.site.truncate_addresses))
    if VISITOR_ID.fullmatch(text):
        readings["visitor"] = replace(narrowing, visitor_id=text)
    readings["account"] = replace(by_name, linked_id=typed)
    if text != typed:
        readings["account, trimmed"] = replace(by_name, linked_id=text)
    if narrowing != Filters():  # or else the page lists the accounts
        readings["part of a name"] = replace(by_name, linked_id=text, is_part=True)
    return readings
