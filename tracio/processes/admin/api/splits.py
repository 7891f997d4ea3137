"""The route that gives one browser storage a visitor ID of its own."""

import logging

from starlette.requests import Request
from starlette.responses import Response

from tracio._core.base.errors import Refusal, unavailable
from tracio._core.identity.splits import split_of
from tracio.base.clock import now_ms
from tracio.base.errors import OperatorError
from tracio.control.nodes import FAILURES
from tracio.decisions.splits import Split
from tracio.events.query.scope import SiteEvents
from tracio.events.shapes import Shape
from tracio.privacy.profiles import drop_relations
from tracio.processes.admin.api.events import json_response
from tracio.processes.admin.arrival import written_event
from tracio.processes.admin.erasing import others_follow
from tracio.processes.admin.inputs import NoParameters, parameters
from tracio.processes.admin.state import Admin, admin_of, record
from tracio.stores.journal.entries import Kind, outliving_tokens
from tracio.stores.journal.store import Journal
from tracio.stores.journal.stream import announce

log = logging.getLogger(__name__)


class NewVisitor(Shape):
    visitor_id: str


async def split_event(request: Request, events: SiteEvents) -> Response:
    parameters(request, NoParameters)
    return json_response(NewVisitor(await split(request, events, request.path_params["event_id"])))


async def split(request: Request, events: SiteEvents, event_id: str, note: str = "") -> str:
    """Returns the new ID. Every step is safe to repeat, so a call that fails halfway is mended by the next."""
    admin = admin_of(request)
    event = await written_event(admin, events, event_id)
    key, visitor_id = split_of(events.ids, event.visitor_id, event.lineage)
    try:
        await admin.pair_changes.settle_splits(events.site, event.visitor_id)
        moved = Split(event.visitor_id, visitor_id, event.lineage)
        await admin.pair_changes.copy_storage(events.site, moved)  # first, so that the new visitor never shows a part
        positions = await admin.redis.run(_record, admin, events, key, visitor_id)
        record(request, "split", [("visitor", event.visitor_id), ("visitor", visitor_id)], note)
        await others_follow(admin, positions)
        await admin.pair_changes.move_storage(events.site, moved)
    except (OperatorError, *FAILURES) as error:
        log.error("cannot finish a split", extra={"reason": str(error)})
        raise unavailable("a store is unavailable, so the split is not finished; send it again") from None
    return visitor_id


def _record(admin: Admin, events: SiteEvents, key: str, visitor_id: str) -> dict[str, int]:
    registry, site_id = admin.registry, events.site.id
    journal, control = Journal(registry.settings.directory), registry.vault.current()
    if events.erased([visitor_id]):
        raise Refusal(409, "visitor_erased", "this storage was split before, and its new visitor has been erased")
    if not (entry := journal.get(Kind.SPLIT, site_id, [key]).get(key)):
        drop_relations(registry.nodes, control, site_id, visitor_id)  # the storage may have left already, as a twin
        journal.put(Kind.UNRELATED, site_id, visitor_id, b"", outliving_tokens(now_ms()))
        entry = journal.put(Kind.SPLIT, site_id, key, b"", outliving_tokens(now_ms()))
        log.info("split a storage from its visitor", extra={"site": site_id})
    return announce(registry, [entry])
