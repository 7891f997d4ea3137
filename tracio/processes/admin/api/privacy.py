"""The routes that answer privacy requests: erasure and export, by visitor or by linked ID."""

from starlette.requests import Request
from starlette.responses import Response

from tracio._core.base.errors import Refusal, unavailable
from tracio.decisions.lists.store import SiteLists
from tracio.events.query.filters import Filters
from tracio.events.query.scope import SiteEvents
from tracio.events.query.search import find_events
from tracio.privacy.export import export_pages
from tracio.processes.admin.api.events import json_response
from tracio.processes.admin.arrival import caught_up
from tracio.processes.admin.audit_log import ERASE
from tracio.processes.admin.erasing import (
    are_all_written,
    erase_accounts,
    erase_visitors,
    footprint_of,
    try_erase_profile,
    visitors_with,
    withdraw_personal_trust,
)
from tracio.processes.admin.inputs import VISITOR_ID, AccountQuery, Export, NoParameters, bad, parameters
from tracio.processes.admin.shapes import Erased
from tracio.processes.admin.state import admin_of, record
from tracio.processes.admin.streaming import JSON_LINES, streamed

_INCOMPLETE = "events still wait for the store, so the answer would be incomplete"


async def delete_visitor(request: Request, events: SiteEvents) -> Response:
    """An ID of which nothing is stored gets a 404 and is logged all the same, as its token outlives its data."""
    admin, visitor_id = admin_of(request), request.path_params["visitor_id"]
    parameters(request, NoParameters)
    if not VISITOR_ID.fullmatch(visitor_id):
        raise bad("visitor_id", "must be 20 letters and digits")
    is_known = had_profile = await admin.redis.run(try_erase_profile, admin, events.site.id, visitor_id)
    if not had_profile:
        is_up_to_date = await caught_up(admin)
        is_known = bool(await admin.lookups.run(find_events, events, Filters(visitor_id=visitor_id), 1))
        if not is_known and (had_profile is None or not is_up_to_date):
            raise unavailable("a store is unavailable, so the visitor cannot be found")
    await erase_visitors(admin, events, [visitor_id])
    record(request, ERASE, [("visitor", visitor_id)])
    if not is_known:
        raise Refusal(404, "visitor_not_found", "no visitor has this visitor_id")
    return Response()


async def delete_visitors(request: Request, events: SiteEvents) -> Response:
    admin, asked = admin_of(request), parameters(request, AccountQuery)
    if asked.dry_run and not await are_all_written(admin):
        raise unavailable(_INCOMPLETE)
    visitor_ids = await visitors_with(admin, events, [asked.linked_id])
    if asked.dry_run:
        return json_response(await admin.scans.run(footprint_of, admin, events, visitor_ids, [asked.linked_id]))
    await withdraw_personal_trust(admin, events, [asked.linked_id])
    await erase_visitors(admin, events, visitor_ids)
    record(request, ERASE, [("account", asked.linked_id), *(("visitor", each) for each in visitor_ids)])
    await erase_accounts(admin, events, [asked.linked_id])  # what others' events and the audit log say of it
    return json_response(Erased(visitor_ids))


async def delete_account(request: Request, events: SiteEvents) -> Response:
    admin, asked = admin_of(request), parameters(request, AccountQuery)
    if not await are_all_written(admin) and asked.dry_run:
        raise unavailable(_INCOMPLETE)
    footprint = await admin.scans.run(footprint_of, admin, events, [], [asked.linked_id])
    if not asked.dry_run:
        await erase_accounts(admin, events, [asked.linked_id])
        record(request, ERASE, [("account", asked.linked_id)])
    return json_response(footprint)


async def export(request: Request, events: SiteEvents) -> Response:
    admin, subject = admin_of(request), parameters(request, Export)
    named = [(kind, name) for kind, name in (("visitor", subject.visitor_id), ("account", subject.linked_id)) if name]
    if not named:
        raise bad("visitor_id or linked_id", "is required")
    if not await are_all_written(admin):
        raise unavailable(_INCOMPLETE)
    filters = Filters(visitor_id=subject.visitor_id, linked_id=subject.linked_id)
    pages = export_pages(events, SiteLists(admin.registry, events.site.id), filters, subject.attempted)
    response = await streamed(admin, pages, JSON_LINES)
    record(request, "export events", named)
    return response
