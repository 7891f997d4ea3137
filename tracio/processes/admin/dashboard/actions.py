"""Blocking, trusting, splitting and erasing. A form comes twice: to see what it would touch, and then to do it."""

from collections.abc import Iterable
from typing import Any

from starlette.datastructures import URL, QueryParams
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from tracio.base.clock import DAY_MS, now_ms
from tracio.decisions.graph.links import Node, NodeKind, links_of, names_of
from tracio.decisions.lists.entries import Draft
from tracio.decisions.lists.kinds import canonical
from tracio.decisions.lists.store import SiteLists
from tracio.decisions.lists.values import InvalidEntry
from tracio.events.query.scope import SiteEvents
from tracio.processes.admin.api.lists import add_to_list, remove_from_list
from tracio.processes.admin.api.splits import split
from tracio.processes.admin.arrival import written_event
from tracio.processes.admin.audit_log import ERASE
from tracio.processes.admin.dashboard.forms import local_path, note_of, unpacked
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

EXPIRY_DAYS = ("1", "7", "30", "90", "365")
MAX_NAMED = {"account": 2_000, "visitor": 20_000}  # in one form: the largest subgraph, with its accounts' devices

_KINDS: tuple[NodeKind, ...] = ("visitor", "account")
_ACTIONS = ("block", "trust", "unlist", "split", "erase", "erase_with_devices")


async def act(request: Request, events: SiteEvents) -> Response:
    form = request.state.form
    if (action := form.get("action")) not in _ACTIONS:
        raise bad("action", f"must be one of {', '.join(_ACTIONS)}")
    nodes = _nodes_in(form)
    if not (form.get("event_id") if action == "split" else form.get("entry") if action == "unlist" else nodes):
        raise bad("the form", "names nothing; tick at least one row")
    if "confirmed" not in form:
        return await _preview(request, events, action, nodes)
    admin, note = admin_of(request), note_of(form)
    match action:
        case "block" | "trust":
            terms = note, request.state.author, expiry_of(form)
            drafts = [Draft(action, node.kind, node.name, *terms, is_exact=True) for node in nodes]  # none was typed
            await add_to_list(request, events, drafts)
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


def done(request: Request, what: str) -> Response:
    """Back to the page that the form was on, which then says what was done."""
    back = URL(local_path(request.state.form.get("back")))
    return RedirectResponse(back.include_query_params(done=what), 303)


def expiry_of(form: QueryParams) -> int | None:
    if (days := form.get("days")) and days not in EXPIRY_DAYS:
        raise bad("days", f"must be one of {', '.join(EXPIRY_DAYS)}")
    return now_ms() + int(days) * DAY_MS if days else None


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
    lists, shown = SiteLists(admin.registry, events.site.id), dict[str, Any](bystanders=[])
    if action == "erase_with_devices":
        devices = await visitors_with(admin, events, names_of(nodes, "account"))
        nodes = _checked([*nodes, *(Node("visitor", each) for each in devices)])
        action = "erase"
    match action:
        case "block" | "trust":
            shown["bystanders"] = await admin.scans.run(_bystanders, events, nodes)
            shown["entries"] = await admin.scans.run(lists.holding, nodes)
        case "unlist":
            shown["entries"] = await admin.scans.run(lists.get, form.getlist("entry"))
        case "split":
            shown["event"] = await written_event(admin, events, form["event_id"])
        case _:
            await are_all_written(admin)
            visitor_ids, accounts = names_of(nodes, "visitor"), names_of(nodes, "account")
            shown["footprint"] = going = await admin.scans.run(footprint_of, admin, events, visitor_ids, accounts)
            shown["bystanders"] = sorted(set(going.linked_ids) - set(accounts))
    back = local_path(form.get("back"))
    return await page(request, "confirm", action=action, nodes=nodes, event_id=form.get("event_id"), back=back, **shown)


def _bystanders(events: SiteEvents, nodes: list[Node]) -> list[str]:
    """The accounts that are not named, but use a visitor that is."""
    links = links_of(events, "visitor", names_of(nodes, "visitor"), claimed=False)
    return sorted({link.linked_id for link in links} - set(names_of(nodes, "account")))
