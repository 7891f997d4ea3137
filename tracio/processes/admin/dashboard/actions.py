"""Blocking, trusting, splitting and erasing. A form comes twice: to see what it would touch, and then to do it."""

from collections.abc import Iterable
from typing import Any

from starlette.datastructures import URL, QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from tracio.decisions.graph.links import Links, Node, NodeKind, names_of, only_attempted
from tracio.decisions.lists.entries import Draft
from tracio.decisions.lists.kinds import canonical
from tracio.decisions.lists.store import SiteLists
from tracio.decisions.lists.values import InvalidEntry
from tracio.events.query.scope import SiteEvents
from tracio.processes.admin.api.lists import remove_from_list
from tracio.processes.admin.api.splits import split
from tracio.processes.admin.arrival import caught_up, written_event
from tracio.processes.admin.audit_log import ERASE
from tracio.processes.admin.dashboard.forms import local_path, note_of, unpacked
from tracio.processes.admin.dashboard.list_changes import add_unless_weaker, device_blocks, expiry_of
from tracio.processes.admin.dashboard.pages import page
from tracio.processes.admin.erasing import (
    are_all_written,
    erase_accounts,
    erase_visitors,
    footprint_of,
    visitors_with,
    withdraw_personal_trust,
)
from tracio.processes.admin.inputs import bad
from tracio.processes.admin.state import admin_of, record

MAX_NAMED = {"account": 2_000, "visitor": 20_000}  # in one form: the largest subgraph, with its accounts' devices

_KINDS: tuple[NodeKind, ...] = ("visitor", "account")
_ACTIONS = ("block", "trust", "unlist", "split", "erase", "erase_with_devices")


async def act(request: Request, events: SiteEvents) -> Response:
    form = request.state.form
    if (action := form.get("action")) not in _ACTIONS:
        raise bad("action", f"must be one of {', '.join(_ACTIONS)}")
    nodes = _nodes_in(form)
    if not (form.get("event_id") if action == "split" else nodes or (action == "unlist" and form.get("entry"))):
        raise bad("the form", "names nothing; select at least one row")
    if "confirmed" not in form:
        return await _preview(request, events, action, nodes)
    admin, note = admin_of(request), note_of(form)
    match action:
        case "block" | "trust":
            terms = note, request.state.author, expiry_of(form, action)
            drafts = [Draft(action, node.kind, node.name, *terms, is_exact=True) for node in nodes]  # none was typed
            await remove_from_list(request, events, form.getlist("entry"), note)
            action = await add_unless_weaker(request, events, drafts)
        case "unlist":
            await remove_from_list(request, events, form.getlist("entry"), note)
        case "split":
            await split(request, events, form["event_id"], note)
        case _:
            await withdraw_personal_trust(admin, events, names_of(nodes, "account"))
            await erase_visitors(admin, events, names_of(nodes, "visitor"))
            record(request, ERASE, nodes, note)
            await erase_accounts(admin, events, names_of(nodes, "account"))
            return RedirectResponse("/audit-log?done=erase", 303)
    return done(request, action)


def done(request: Request, what: str, **more: str) -> Response:
    """Back to the page that the form was on, which then says what was done."""
    back = URL(local_path(request.state.form.get("back")))
    return RedirectResponse(back.include_query_params(done=what, **more), 303)


def _nodes_in(form: QueryParams) -> list[Node]:
    try:
        return _checked(Node(kind, canonical(kind, unpacked(each))) for kind in _KINDS for each in form.getlist(kind))
    except InvalidEntry as error:
        raise bad("the form", f"is invalid: {error}") from None


def _checked(nodes: Iterable[Node]) -> list[Node]:
    distinct = list(dict.fromkeys(nodes))
    for kind in _KINDS:
        if len(names_of(distinct, kind)) > MAX_NAMED[kind]:
            raise bad("the form", f"names over {MAX_NAMED[kind]:,} {kind}s")
    return distinct


async def _preview(request: Request, events: SiteEvents, action: str, nodes: list[Node]) -> Response:
    admin, form = admin_of(request), request.state.form
    lists, shown = SiteLists(admin.registry, events.site.id), dict[str, Any](others=[], attempted=set())
    if action == "erase_with_devices":
        devices = await visitors_with(admin, events, names_of(nodes, "account"))
        nodes = _checked([*nodes, *(Node("visitor", each) for each in devices)])
        action = "erase"
    match action:
        case "block" | "trust":
            await caught_up(admin)
            shown |= await admin.scans.run(_other_accounts, Links(events, attempted=True), nodes)
            shown["entries"] = await admin.scans.run(lists.holding, nodes)
            shown["device_blocks"] = await admin.scans.run(device_blocks, events, lists, nodes * (action == "trust"))
        case "unlist":
            await caught_up(admin)
            shown |= await admin.scans.run(_removals, events, lists, form.getlist("entry"), nodes)
        case "split":
            shown["event"] = await written_event(admin, events, form["event_id"])
        case _:
            await are_all_written(admin)
            visitor_ids, accounts = names_of(nodes, "visitor"), names_of(nodes, "account")
            shown["footprint"] = await admin.scans.run(footprint_of, admin, events, visitor_ids, accounts)
            shown |= await admin.scans.run(_other_accounts, Links(events, claimed=True, attempted=True), nodes)
    back = local_path(form.get("back"))
    return await page(request, "confirm", action=action, nodes=nodes, event_id=form.get("event_id"), back=back, **shown)


def _other_accounts(source: Links, nodes: list[Node]) -> dict[str, Any]:
    """Those that are not named, but have used or attempted a visitor that is."""
    links = source.of("visitor", names_of(nodes, "visitor"))
    others = sorted({link.linked_id for link in links} - set(names_of(nodes, "account")))
    return {"others": others, "attempted": only_attempted(links)}


def _removals(events: SiteEvents, lists: SiteLists, ids: list[str], nodes: list[Node]) -> dict[str, Any]:
    entries = lists.get(ids) + [each for each in lists.holding(nodes) if each.list == "block"]
    unblocked = [*nodes, *((each.kind, each.value) for each in entries if each.list == "block")]
    return {"entries": entries, "device_blocks": device_blocks(events, lists, unblocked)}
