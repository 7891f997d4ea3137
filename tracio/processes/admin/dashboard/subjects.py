"""The pages of one event or decision, one visitor and one account."""

import asyncio
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from tracio._core.base.errors import Refusal
from tracio._core.risk.table import FINDINGS
from tracio.decisions import labels
from tracio.decisions.graph.links import Links, Node
from tracio.decisions.graph.subgraph import MAX_NODES
from tracio.decisions.graph.subjects import filters_of, tally
from tracio.decisions.history import Search, find_decisions, first_decision
from tracio.decisions.lists.store import SiteLists
from tracio.events.query.filters import Filters
from tracio.events.query.lookup import read_events
from tracio.events.query.scope import SiteEvents
from tracio.events.query.search import find_events
from tracio.events.query.stored import NO_VISITOR, Key
from tracio.events.shapes import Event
from tracio.processes.admin.arrival import caught_up, stored_event
from tracio.processes.admin.audit_log import find_audit_entries
from tracio.processes.admin.dashboard.changes import changes_in
from tracio.processes.admin.dashboard.decision import explained
from tracio.processes.admin.dashboard.downloads import is_download
from tracio.processes.admin.dashboard.forms import asked
from tracio.processes.admin.dashboard.host import address_credits
from tracio.processes.admin.dashboard.listing import download_events, listing_of
from tracio.processes.admin.dashboard.pages import page
from tracio.processes.admin.inputs import VISITOR_ID, AccountQuery
from tracio.processes.admin.present import present, present_one
from tracio.processes.admin.state import Admin, admin_of

MAX_ROWS = 20  # of places, decisions and audit entries
MAX_TALLIED = 1_000


async def event(request: Request, events: SiteEvents) -> Response:
    admin, event_id = admin_of(request), request.path_params["event_id"]
    if (key := events.parse(event_id)) and key.visitor_id == NO_VISITOR:
        return await _decision_alone(request, events, key)
    stored = await stored_event(admin, events, event_id)
    shown, row = await present_one(admin, events, stored), None
    if shown.tracio.decision:
        await caught_up(admin)  # with the decision, and any later change of the rules
        row = await admin.scans.run(first_decision, events, stored.key)
    relatives = [each.visitor_id for each in shown.tracio.related or () if each.reason in ("twin", "same_machine")]
    why = await admin.scans.run(explained, events, SiteLists(admin.registry, events.site.id), row, relatives)
    changes = changes_in([shown, *await _event_before(admin, events, shown)])
    return await page(request, "event", event=shown, why=why, changes=changes, credits=address_credits(request))


async def _decision_alone(request: Request, events: SiteEvents, key: Key) -> Response:
    admin = admin_of(request)
    await caught_up(admin)
    if (row := await admin.scans.run(first_decision, events, key)) is None:
        raise Refusal(404, "event_not_found", "no decision has this ID")
    ((_, review),) = await admin.scans.run(labels.with_verdicts, events, [row])
    why = await admin.scans.run(explained, events, SiteLists(admin.registry, events.site.id), row)
    return await page(request, "decision", decided=row.presented(events), review=review, why=why)


async def visitor(request: Request, events: SiteEvents) -> Response:
    if not VISITOR_ID.fullmatch(visitor_id := request.path_params["visitor_id"]):
        raise Refusal(404, "visitor_not_found", "a visitor ID is 20 letters and digits")
    return await _subject(request, events, Node("visitor", visitor_id))


async def account(request: Request, events: SiteEvents) -> Response:
    return await _subject(request, events, Node("account", asked(request, AccountQuery).linked_id))


async def _subject(request: Request, events: SiteEvents, node: Node) -> Response:
    admin = admin_of(request)
    await caught_up(admin)
    if is_download(request):
        return await download_events(request, events, filters_of(node))
    listing, facts = await asyncio.gather(
        listing_of(request, events, filters_of(node)), admin.scans.run(_facts, admin, events.anew(), node)
    )
    if not (listing.events or facts["links"] or facts["decisions"] or facts["entries"] or facts["labels"]):
        raise Refusal(404, f"{node.kind}_not_found", f"this site has nothing of that {node.kind}")
    if node.kind == "visitor":
        earlier = await _event_before(admin, events, listing.events[-1]) if listing.older else []
        facts["changes"] = changes_in([*listing.events, *earlier])
    shown = {"node": node, "listing": listing, "most": MAX_ROWS, "most_links": MAX_NODES, **facts}
    return await page(request, node.kind, credits=address_credits(request), **shown)


def _facts(admin: Admin, events: SiteEvents, node: Node) -> dict[str, Any]:
    search = Search(visitor_ids=[node.name]) if node.kind == "visitor" else Search(linked_id=node.name)
    findings = [(FINDINGS[int(each.about[0])], each) for each in tally(events, node, "finding", MAX_TALLIED)]
    related = [each.about[0].split(":") for each in tally(events, node, "relation", MAX_TALLIED)]
    erased = events.erased([visitor_id for visitor_id, _ in related])
    lists = SiteLists(admin.registry, events.site.id)
    links = Links(events, claimed=True, attempted=True).of(node.kind, [node.name], MAX_NODES)
    devices = [link.ends[0] for link in links if link.is_confirmed and node.kind == "account"]
    return {
        "links": links,
        "device_blocks": [each for each in lists.holding(devices) if each.list == "block"],
        "places": tally(events, node, "place", MAX_ROWS + 1),
        "findings": [(finding.code, finding.message, each) for finding, each in findings],
        "related": [each for each in related if each[0] not in erased],
        "decisions": [row.presented(events) for row in find_decisions(events, search, MAX_ROWS + 1)],
        "entries": lists.holding([node]),
        "labels": labels.of_account(events, node.name) if node.kind == "account" else [],
        "audit_entries": find_audit_entries(events, node.name, MAX_ROWS + 1),
    }


async def _event_before(admin: Admin, events: SiteEvents, later: Event) -> list[Event]:
    """The visitor's previous one, if the later one has changes to explain."""

    def run() -> list[Event]:
        filters = Filters(visitor_id=later.identification.visitor_id)
        keys = find_events(events, filters, 1, after=events.parse(later.event_id))
        return present(events, read_events(events, keys), with_velocity=False)

    return await admin.scans.run(run) if later.tracio.changed else []
