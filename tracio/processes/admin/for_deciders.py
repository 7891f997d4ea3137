"""The routes by which a decider asks for what takes ClickHouse. No other client can reach them."""

import asyncio

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from tracio._core.base.errors import Refusal, unavailable
from tracio.events.query.scope import SiteEvents
from tracio.processes.admin.api.events import json_response
from tracio.processes.admin.arrival import stored_event
from tracio.processes.admin.guard import Routes
from tracio.processes.admin.state import admin_of
from tracio.processes.admin_port import INTERNAL

COUNTERS_WAIT_S = 1.5  # then the decider can ask again, as it must if Redis loses data during a long fill


async def _event(request: Request, events: SiteEvents) -> Response:
    try:
        event = await stored_event(admin_of(request), events, request.query_params["event_id"])
    except Refusal as refusal:
        if refusal.status == 404:  # though its ID is genuine
            raise unavailable("neither Redis nor ClickHouse has this event") from None
        raise
    return Response(msgspec.msgpack.encode(event))


async def _restore(request: Request, events: SiteEvents) -> Response:
    """An attempt that was under way may have begun before the loss, so there may be two."""
    restorer = admin_of(request).restorer
    if restorer.is_restoring(events.site.id):
        await asyncio.shield(restorer.restore(events.site.id))
    is_whole = await asyncio.shield(restorer.restore(events.site.id))
    return json_response(await restorer.await_counters(events.site.id, COUNTERS_WAIT_S) and is_whole)


async def _splits(request: Request, events: SiteEvents) -> Response:
    await admin_of(request).pair_changes.settle_splits(events.site, request.query_params["visitor_id"])
    return json_response(True)


ROUTES: Routes = {
    f"{INTERNAL}event": {"POST": _event},
    f"{INTERNAL}restore": {"POST": _restore},
    f"{INTERNAL}splits": {"POST": _splits},
}
