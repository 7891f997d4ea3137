"""The pages that show who is tied to whom: one subgraph, the site's rings, and the most shared devices and accounts."""

import asyncio
from collections import Counter
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response

from tracio.decisions.graph import groups
from tracio.decisions.graph.links import MAX_LINKS
from tracio.decisions.graph.scores import RECENT_DAYS, recent_risk_of
from tracio.decisions.graph.subgraph import MAX_DEPTH, MAX_NODES, MAX_PARTNERS, Subgraph, subgraph_around
from tracio.decisions.lists.store import SiteLists
from tracio.events.query import reports
from tracio.events.query.scope import SiteEvents
from tracio.processes.admin.api.connections import Around
from tracio.processes.admin.arrival import caught_up
from tracio.processes.admin.dashboard.downloads import download, fields, is_download
from tracio.processes.admin.dashboard.forms import asked
from tracio.processes.admin.dashboard.pages import page
from tracio.processes.admin.dashboard.periods import PERIODS, period_of
from tracio.processes.admin.dashboard.picture import places_in
from tracio.processes.admin.state import admin_of

SHARING_PERIODS = {name: PERIODS[name] for name in ("24h", "7d")}  # these are counted from events, not from rollups

_LINK_FIELDS = ("visitor_id", "linked_id", "source", "events", "first_seen_at", "last_seen_at")


class _View(Around):
    depth: Annotated[int, Meta(ge=1, le=MAX_DEPTH)] = MAX_DEPTH
    most: Annotated[int, Meta(ge=1, le=MAX_NODES)] = MAX_PARTNERS


class _Ranking(msgspec.Struct):
    order: groups.Order = "size"
    claimed: bool = False


async def connections(request: Request, events: SiteEvents) -> Response:
    admin, view = admin_of(request), asked(request, _View)
    start = view.start()
    await caught_up(admin)
    subgraph = await admin.scans.run(
        subgraph_around, events, start, view.depth, claimed=view.claimed, most=view.most, looks_ahead=True
    )
    if is_download(request):
        rows = [{name: getattr(link, name) for name in _LINK_FIELDS} for link in subgraph.links.values()]
        return await download(request, "connections", [rows], fields(*_LINK_FIELDS), [start])
    risk, entries, drawn = await asyncio.gather(
        admin.scans.run(recent_risk_of, events, subgraph.steps),
        admin.scans.run(SiteLists(admin.registry, events.site.id).holding, subgraph.steps),
        admin.pages.run(_drawn, subgraph),
    )
    listed = {(each.kind, each.value): each.list for each in reversed(entries)}  # a block comes first, and counts
    limits = {"most_nodes": MAX_NODES, "most_depth": MAX_DEPTH, "days": RECENT_DAYS}
    return await page(request, "connections", subgraph=subgraph, view=view, risk=risk, listed=listed, **drawn, **limits)


async def rings(request: Request, events: SiteEvents) -> Response:
    admin, ranking = admin_of(request), asked(request, _Ranking)
    await caught_up(admin)
    found = await admin.scans.run(groups.find_groups, events, ranking.order, claimed=ranking.claimed)
    if is_download(request):
        return await download(request, "rings", [found.ranked], fields(*groups.AccountGroup.__struct_fields__))
    leaders = [("visitor", group.visitor_ids[0]) for group in found.ranked]
    entries = await admin.scans.run(SiteLists(admin.registry, events.site.id).holding, leaders)
    limits = {"ranked": groups.MAX_RANKED, "judged": groups.JUDGED_VISITORS, "links": MAX_LINKS}
    limits |= {"partners": MAX_PARTNERS, "days": RECENT_DAYS}
    blocked = {each.value for each in entries if each.list == "block"}
    return await page(request, "rings", rings=found, ranking=ranking, limits=limits, blocked=blocked)


async def sharing(request: Request, events: SiteEvents) -> Response:
    period, scans = period_of(request, SHARING_PERIODS), admin_of(request).scans
    devices, accounts = await asyncio.gather(
        scans.run(reports.shared_devices, events, period.start_ms),
        scans.run(reports.shared_accounts, events, period.start_ms),
    )
    if is_download(request):
        both = {"visitor": devices, "account": accounts}
        pages = [[{"kind": kind, **each._asdict()} for each in sharers] for kind, sharers in both.items()]
        return await download(request, "sharing", pages, fields("kind", *reports.Sharer._fields))
    shown: dict[str, Any] = {"devices": devices, "accounts": accounts, "most": reports.MAX_SHARERS}
    return await page(request, "sharing", periods=SHARING_PERIODS, period=period, **shown)


def _drawn(subgraph: Subgraph) -> dict[str, Any]:
    partners = Counter(node for ends in subgraph.links for node in ends)
    return {"places": places_in(subgraph), "certain": subgraph.certain(), "partners": partners}
