"""The routes that answer privacy requests: erasure and export, by visitor or by linked ID."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from tracio._core.base.errors import Refusal, unavailable
from tracio.admin.api.events import json_response
from tracio.admin.arrival import written
from tracio.admin.export import export_pages
from tracio.admin.inputs import VISITOR_ID, Account, NoParameters, Subject, bad, parameters
from tracio.admin.office import Office, office_of
from tracio.admin.shapes import Erased
from tracio.clock import now_ms
from tracio.config.control import PRIVATE_URL
from tracio.config.disk import make_room_to_erase
from tracio.config.nodes import FAILURES
from tracio.decisions.history import visitors_naming
from tracio.events.query.filters import Filters
from tracio.events.query.scope import SiteEvents
from tracio.events.query.search import find_events, visitors_of
from tracio.journal.erasures import Erasure, announce
from tracio.journal.store import JournalUnavailable
from tracio.lists.store import SiteLists
from tracio.profiles.erasure import erase_profile

log = logging.getLogger(__name__)

MAX_VISITORS_PER_ERASURE = 1_000
WORKERS_FOLLOW_S, HOSTS_FOLLOW_S = 0.2, 0.8  # until they have read the log


async def delete_visitor(request: Request, events: SiteEvents) -> Response:
    """An ID of which nothing is stored gets a 404 and is logged all the same, as its token outlives its data."""
    office, visitor_id = office_of(request), request.path_params["visitor_id"]
    parameters(request, NoParameters)
    if not VISITOR_ID.fullmatch(visitor_id):
        raise bad("visitor_id", "must be 20 letters and digits")
    is_known = had_profile = await office.redis.run(_erase_profile, office, events.site.id, visitor_id)
    if not had_profile:
        is_up_to_date = await written(office, now_ms())
        is_known = bool(await office.lookups.run(find_events, events, Filters(visitor_id=visitor_id), 1))
        if not is_known and (had_profile is None or not is_up_to_date):
            raise unavailable("a store is unavailable, so the visitor cannot be found")
    await _erase(office, events.site.id, [visitor_id])
    if not is_known:
        raise Refusal(404, "visitor_not_found", "no visitor has this visitor_id")
    return Response()


async def delete_account(request: Request, events: SiteEvents) -> Response:
    office, account = office_of(request), parameters(request, Account)
    await _catch_up(office)
    linked = await office.scans.run(visitors_of, events, account.linked_id, MAX_VISITORS_PER_ERASURE + 1)
    decided = await office.scans.run(visitors_naming, events, account.linked_id, MAX_VISITORS_PER_ERASURE + 1)
    visitor_ids = list(dict.fromkeys([*linked, *decided]))
    if len(visitor_ids) > MAX_VISITORS_PER_ERASURE:
        raise bad(
            "linked_id", f"has over {MAX_VISITORS_PER_ERASURE} visitors, so it is no one person's; erase each by ID"
        )
    if visitor_ids:
        await _erase(office, events.site.id, visitor_ids)
    await office.redis.run(SiteLists(office.registry, events.site.id).withdraw_trust, "account", [account.linked_id])
    office.lists.refresh()
    return json_response(Erased(visitor_ids))


async def export(request: Request, events: SiteEvents) -> Response:
    office, subject = office_of(request), parameters(request, Subject)
    if not subject.visitor_id and not subject.linked_id:
        raise bad("visitor_id or linked_id", "is required")
    pages = export_pages(events, subject.visitor_id, subject.linked_id)

    async def next_page() -> bytes | None:
        return await office.scans.run(lambda: next(pages, None))

    async def body(text: bytes | None) -> AsyncIterator[bytes]:
        while text is not None:
            yield text
            text = await next_page()

    await _catch_up(office)
    first = await next_page()  # before the status is sent, so that an outage is a 503
    return StreamingResponse(body(first), headers={"Cache-Control": "no-store"}, media_type="application/x-ndjson")


async def _catch_up(office: Office) -> None:
    if not await written(office, now_ms()):
        raise unavailable("events still wait for the store, so the answer would be incomplete")


async def _erase(office: Office, site_id: int, visitor_ids: list[str]) -> None:
    """Waits for the workers too: a new visitor's claim outlives its profile, and only the log stops that one."""
    await office.redis.run(_record, office, site_id, visitor_ids)
    is_lone_host = PRIVATE_URL in office.registry.vault.current().nodes.values()
    await asyncio.sleep(WORKERS_FOLLOW_S if is_lone_host else HOSTS_FOLLOW_S)


def _record(office: Office, site_id: int, visitor_ids: list[str]) -> None:
    """Once it is in this host's log, an erasure is sure to be finished; the rest only makes that sooner."""
    erasures = [Erasure(site_id, visitor_id, now_ms()) for visitor_id in visitor_ids]
    make_room_to_erase(office.registry.settings.directory)
    try:
        office.erasures.add(erasures)
    except JournalUnavailable as error:
        log.error("cannot record an erasure", extra={"reason": str(error)})
        raise unavailable(
            "the erasure could not be recorded, as this host's disk is full or failing; send it again"
        ) from None
    office.writer.hurry()
    control = office.registry.vault.current()
    office.registry.nodes.on_each(control.nodes, control.layout.is_cluster, lambda client: announce(client, erasures))
    for visitor_id in visitor_ids:
        if _erase_profile(office, site_id, visitor_id) is None:
            break  # each try could take a timeout; the purger has the time
    with suppress(JournalUnavailable):  # an erased ID never comes back, so such an entry would trust nobody
        SiteLists(office.registry, site_id).withdraw_trust("visitor", visitor_ids)
    log.info("erased visitors", extra={"site": site_id, "visitors": len(erasures)})


def _erase_profile(office: Office, site_id: int, visitor_id: str) -> bool | None:
    """Whether there was one; None if Redis could not tell."""
    try:
        return erase_profile(office.registry.nodes, office.registry.vault.current(), site_id, visitor_id)
    except FAILURES:
        return None
