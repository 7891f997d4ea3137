"""The routes that read and update events, shaped as in Fingerprint's Server API v4."""

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from tracio._core.errors import Refusal
from tracio.admin.arrival import SEARCH_LAG_MS, stored_event, written
from tracio.admin.inputs import NoParameters, Search, bad, body_of, parameters, updated_fields
from tracio.admin.office import office_of
from tracio.admin.present import present
from tracio.admin.shapes import EventSearch
from tracio.clock import now_ms
from tracio.events.store import SiteEvents
from tracio.events.updates import update


def json_response(body: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(
        msgspec.json.encode(body), status, {"Cache-Control": "no-store", **(headers or {})}, "application/json"
    )


def events_of(request: Request, *, to_change: bool = False) -> SiteEvents:
    """The events of the site whose key the request bears."""
    scheme, _, secret_key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not secret_key.strip():
        raise Refusal(403, "secret_api_key_required", "send the site's secret key as a bearer token")
    office = office_of(request)
    if (access := office.access(secret_key)) is None:
        raise Refusal(403, "secret_api_key_not_found", "no site has this secret key")
    if to_change and access.key.read_only:
        raise Refusal(403, "feature_not_enabled", "this key is read-only")
    return office.events(access.site)


async def get_event(request: Request) -> Response:
    office, events = office_of(request), events_of(request)
    parameters(request, NoParameters)
    event = await stored_event(office, events, request.path_params["event_id"])
    return json_response((await office.lookups.run(present, events, [event]))[0])


async def update_event(request: Request) -> Response:
    office, events = office_of(request), events_of(request, to_change=True)
    parameters(request, NoParameters)
    fields = updated_fields(await body_of(request))
    event = await stored_event(office, events, request.path_params["event_id"])
    await office.lookups.run(update, events, event, fields)
    return Response()


async def search_events(request: Request) -> Response:
    office, events, search = office_of(request), events_of(request), parameters(request, Search)
    filters, after = search.filters(), None
    if search.pagination_key and (after := events.parse(search.pagination_key)) is None:
        raise bad("pagination_key", "is not one that this site was given")

    def run() -> EventSearch:
        keys = events.search(filters, search.limit + 1, search.reverse, after)
        page = keys[: search.limit]
        return EventSearch(
            events=present(events, events.read(page)),
            pagination_key=events.ids.format(*page[-1]) if len(keys) > len(page) else None,
            total_hits=len(events.search(filters, search.total_hits)) if search.total_hits else None,
        )

    await written(office, now_ms() - SEARCH_LAG_MS)
    return json_response(await office.scans.run(run))
