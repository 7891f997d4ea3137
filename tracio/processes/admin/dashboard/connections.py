"""The pages that show who is tied to whom: one subgraph, the site's rings, and the most shared devices and accounts."""

import asyncio
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response

from tracio._core.base.errors import Refusal
from tracio.decisions.graph import groups
from tracio.decisions.graph.links import MAX_LINKS, Link, Links, Node, only_attempted
from tracio.decisions.graph.scores import RECENT_DAYS, RecentRisk, recent_risk_of
from tracio.decisions.graph.subgraph import MAX_NODES, MAX_PARTNERS, Subgraph, subgraph_around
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
from tracio.processes.admin.inputs import SubjectQuery
from tracio.processes.admin.state import admin_of

SHARING_PERIODS = {name: PERIODS[name] for name in ("24h", "7d")}  # these are counted from events, not from rollups
MAX_STEPS = 60  # each is a query

_LINK_FIELDS = ("visitor_id", "linked_id", "source", "events", "first_seen_at", "last_seen_at", "attempts")
_NODE_FIELDS = ("step", "links", "hub", "reviews", "blocks", "list")
_COLUMNS = (*_LINK_FIELDS, "score", *(f"{kind}_{name}" for kind in ("visitor", "account") for name in _NODE_FIELDS))


class _View(Around):
    depth: Annotated[int, Meta(ge=1, le=MAX_STEPS)] = MAX_STEPS
    attempted: bool = True
    most: Annotated[int, Meta(ge=1, le=MAX_NODES)] = MAX_PARTNERS


class _Ranking(msgspec.Struct):
    order: groups.Order = "size"
    claimed: bool = False
    attempted: bool = True


async def connections(request: Request, events: SiteEvents) -> Response:
    admin, (view, problem) = admin_of(request), _view_of(request)
    start, find = view.start(), Links(events, view.claimed, view.attempted).of
    await caught_up(admin)
    subgraph = await admin.scans.run(subgraph_around, find, start, view.depth, most=view.most, looks_ahead=True)
    risk, entries = await asyncio.gather(
        admin.scans.run(recent_risk_of, events, subgraph.steps),
        admin.scans.run(SiteLists(admin.registry, events.site.id).holding, subgraph.steps),
    )
    listed: dict[Any, str] = {(each.kind, each.value): each.list for each in reversed(entries)}  # a block counts
    if is_download(request):
        is_part = subgraph.is_full or subgraph.goes_on
        rows = await admin.pages.run(_rows_of, subgraph, risk, listed, complete=not is_part)
        return await download(
            request, "connections" + " in part" * is_part, [rows], fields(*_COLUMNS, "complete"), [start]
        )
    shown = {"subgraph": subgraph, "view": view, "risk": risk, "listed": listed, "problem": problem}
    shown |= {"most_nodes": MAX_NODES, "most_depth": MAX_STEPS, "days": RECENT_DAYS}
    return await page(
        request, "connections", 400 if problem else 200, **shown, **await admin.pages.run(_drawn, subgraph)
    )


async def rings(request: Request, events: SiteEvents) -> Response:
    admin, ranking = admin_of(request), asked(request, _Ranking)
    await caught_up(admin)
    found = await admin.scans.run(groups.find_groups, Links(events, ranking.claimed, ranking.attempted), ranking.order)
    leaders = [("visitor", group.visitor_ids[0]) for group in found.ranked]
    entries = await admin.scans.run(SiteLists(admin.registry, events.site.id).holding, leaders)
    blocked = {each.value for each in entries if each.list == "block"}
    if is_download(request):
        rows = [msgspec.structs.asdict(each) | {"is_blocked": each.visitor_ids[0] in blocked} for each in found.ranked]
        return await download(request, "rings", [rows], fields(*groups.AccountGroup.__struct_fields__, "is_blocked"))
    limits = {"ranked": groups.MAX_RANKED, "judged": groups.JUDGED_VISITORS, "links": MAX_LINKS}
    limits |= {"partners": MAX_PARTNERS, "days": RECENT_DAYS}
    return await page(request, "rings", rings=found, ranking=ranking, limits=limits, blocked=blocked)


async def sharing(request: Request, events: SiteEvents) -> Response:
    admin, period = admin_of(request), period_of(request, SHARING_PERIODS)
    await caught_up(admin)
    devices, accounts = await asyncio.gather(
        admin.scans.run(reports.shared_devices, events, period.start_ms),
        admin.scans.run(reports.shared_accounts, events, period.start_ms),
    )
    if is_download(request):
        both = {"visitor": devices, "account": accounts}
        pages = [[{"kind": kind, **each._asdict()} for each in sharers] for kind, sharers in both.items()]
        return await download(request, "sharing", pages, fields("kind", *reports.Sharer._fields))
    shown: dict[str, Any] = {"devices": devices, "accounts": accounts, "most": reports.MAX_SHARERS}
    return await page(request, "sharing", periods=SHARING_PERIODS, period=period, **shown)


def _view_of(request: Request) -> tuple[_View, str]:
    """After a bad value, the usual view of the same start, and what was wrong."""
    try:
        return asked(request, _View), ""
    except Refusal as refusal:
        if is_download(request):
            raise
        return _View(**msgspec.structs.asdict(asked(request, SubjectQuery))), refusal.message


def _drawn(subgraph: Subgraph) -> dict[str, Any]:
    counts = {"partners": subgraph.partners(), "shared_devices": subgraph.shared_devices()}
    marks = {"certain": subgraph.certain(), "attempted": only_attempted(subgraph.links.values())}
    return {"places": places_in(subgraph), **counts, **marks}


def _rows_of(subgraph: Subgraph, risk: RecentRisk, listed: dict[Node, str], complete: bool) -> list[dict[str, Any]]:
    """A row for each link, with what the page says of both its ends."""
    partners = subgraph.partners()

    def about(node: Node) -> tuple[Any, ...]:
        stops = risk.stops[node]
        return (
            subgraph.steps[node],
            partners[node],
            node in subgraph.hubs,
            stops["review"],
            stops["block"],
            listed.get(node),
        )

    def values(link: Link) -> tuple[Any, ...]:
        own = (getattr(link, name) for name in _LINK_FIELDS)
        return *own, risk.scores.get(link.visitor_id, 0), *about(link.ends[0]), *about(link.ends[1])

    return [dict(zip(_COLUMNS, values(link), strict=True), complete=complete) for link in subgraph.links.values()]
