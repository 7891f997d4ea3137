"""The routes that read and update events, shaped as in Fingerprint's Server API v4."""

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from tracio.base.clock import now_ms
from tracio.events.query.lookup import read_events
from tracio.events.query.scope import SiteEvents
from tracio.events.query.search import find_events
from tracio.events.query.stored import NO_VISITOR, Stored
from tracio.events.query.updates import update
from tracio.processes.admin.arrival import searchable, stored_event, written, written_event
from tracio.processes.admin.inputs import (
    EventOptions,
    EventQuery,
    NoParameters,
    bad,
    body_of,
    parameters,
    updated_fields,
)
from tracio.processes.admin.present import present, present_one
from tracio.processes.admin.preview import rule_action
from tracio.processes.admin.shapes import EventSearch
from tracio.processes.admin.state import Admin, admin_of, record


def json_response(body: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(
        msgspec.json.encode(body), status, {"Cache-Control": "no-store", **(headers or {})}, "application/json"
    )


async def get_event(request: Request, events: SiteEvents) -> Response:
    admin, options = admin_of(request), parameters(request, EventOptions)
    row = await stored_event(admin, events, request.path_params["event_id"])
    event = await present_one(admin, events, row)
    if options.ruleset_id:
        event.rule_action = await rule_action(admin, events, row, options.ruleset_id)
    return json_response(event)


async def update_event(request: Request, events: SiteEvents) -> Response:
    admin = admin_of(request)
    parameters(request, NoParameters)
    fields = updated_fields(await body_of(request))
    event_id = request.path_params["event_id"]
    if (key := events.parse(event_id)) and key.visitor_id == NO_VISITOR:
        if fields.keys() != {"linked_id"} or not fields["linked_id"]:
            raise bad("the body", "must have a linked_id and nothing else, since this decision has no event")
        await written(admin, now_ms())
        await admin.pair_changes.make_known(events, key, fields["linked_id"])
        await admin.lookups.run(update, events, Stored.absent(key), {"passed": "true"})  # so it leaves the reviews
        record(request, "confirm account", [("account", fields["linked_id"])])
        return Response()
    event = await set_fields(admin, events, event_id, fields)
    record(request, "update event", [("visitor", event.visitor_id)], f"set {', '.join(fields)}")
    return Response()


async def set_fields(admin: Admin, events: SiteEvents, event_id: str, fields: dict[str, str]) -> Stored:
    """A linked ID confirms its pair, and trusts the event's storage."""
    event = await written_event(admin, events, event_id)
    if "linked_id" in fields and len(await admin.lookups.run(admin.newest.decided, events, [event.key])):
        await written(admin, now_ms())  # a decision's linked ID can be retracted only once it is stored
    had = await admin.lookups.run(update, events, event, fields)
    if "linked_id" in fields:
        await admin.pair_changes.confirm(events, event, fields["linked_id"], had)
    return event


async def search_events(request: Request, events: SiteEvents) -> Response:
    admin, search = admin_of(request), parameters(request, EventQuery)
    filters, after = search.filters(events.site), None
    if search.pagination_key and (after := events.parse(search.pagination_key)) is None:
        raise bad("pagination_key", "is not one that this site was given")

    def run() -> EventSearch:
        keys = find_events(events, filters, search.limit + 1, search.reverse, after)
        page = keys[: search.limit]
        return EventSearch(
            events=present(events, read_events(events, page)),
            pagination_key=events.ids.format(*page[-1]) if len(keys) > len(page) else None,
            total_hits=len(find_events(events, filters, search.total_hits)) if search.total_hits else None,
        )

    await searchable(admin, events)
    return json_response(await admin.scans.run(run))
