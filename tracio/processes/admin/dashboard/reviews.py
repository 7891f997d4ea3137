"""The queue of decisions to review, and analysts' verdicts on them."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, Literal
from weakref import WeakValueDictionary

import msgspec
from msgspec import Meta
from msgspec.structs import asdict
from starlette.requests import Request
from starlette.responses import Response

from tracio._core.base.errors import Refusal
from tracio.base.clock import now_ms
from tracio.decisions.history import Row, Search, all_decisions, find_decisions
from tracio.decisions.labels import LABELS, Label
from tracio.decisions.lists.store import SiteLists
from tracio.events.query.lookup import updates_of
from tracio.events.query.reports import waiting_reviews
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import NO_VISITOR, Key, key_of
from tracio.events.shapes import Review
from tracio.processes.admin.api.decisions import Action
from tracio.processes.admin.api.labels import label_account, label_event
from tracio.processes.admin.arrival import caught_up
from tracio.processes.admin.dashboard.actions import done
from tracio.processes.admin.dashboard.decision import entries_behind
from tracio.processes.admin.dashboard.downloads import Columns, download, fields, is_download
from tracio.processes.admin.dashboard.forms import asked, local_path, note_of, unpacked
from tracio.processes.admin.dashboard.pages import page
from tracio.processes.admin.inputs import LinkedId, VisitorId, bad
from tracio.processes.admin.state import admin_of

PAGE_DECISIONS = 30

_SEARCHES = {
    "open": Search(decision="review", is_settled=False),
    "closed": Search(decision="review", is_settled=True),
    "blocked": Search(decision="block"),
    "all": Search(),
}
_COLUMNS: Columns = {
    **fields("decided_at", "event_id", "visitor_id", "linked_id", "action", "decision"),
    "reasons": lambda item: [reason.code for reason in item["reasons"]],
    **fields(*Review.__struct_fields__, "passed"),
}

_locks = WeakValueDictionary[Key, asyncio.Lock]()  # of the events that are getting a verdict


class _Asked(msgspec.Struct):
    show: Literal["open", "closed", "blocked", "all"] = "open"
    rule: Annotated[str, Meta(max_length=256)] | None = None
    action: Action | None = None
    visitor_id: VisitorId | None = None
    linked_id: LinkedId | None = None
    before: Annotated[str, Meta(pattern=r"^[0-9]{1,18}-[0-9]{1,10}$")] | None = None


async def queue(request: Request, events: SiteEvents) -> Response:
    admin, wanted = admin_of(request), asked(request, _Asked)
    visitor_ids = [wanted.visitor_id] if wanted.visitor_id else []
    search = _SEARCHES[wanted.show]._replace(
        rule=wanted.rule, action=wanted.action, visitor_ids=visitor_ids, linked_id=wanted.linked_id
    )
    time_us, _, suffix = (wanted.before or "").partition("-")

    def pages() -> Iterator[list[dict[str, Any]]]:
        return (_with_verdicts(events, rows) for rows in all_decisions(events, search))

    def run() -> tuple[list[dict[str, Any]], str | None]:
        rows = find_decisions(events, search, PAGE_DECISIONS + 1, (int(time_us), int(suffix)) if time_us else None)
        older = "{}-{}".format(*rows[PAGE_DECISIONS - 1].position) if len(rows) > PAGE_DECISIONS else None
        return _with_verdicts(events, rows[:PAGE_DECISIONS]), older

    await caught_up(admin)
    if is_download(request):
        return await download(request, "decisions", pages(), _COLUMNS)
    (items, older), waiting = await asyncio.gather(admin.scans.run(run), admin.scans.run(waiting_reviews, events))
    reasons = [reason for item in items for reason in item["reasons"]]
    entries = await admin.pages.run(entries_behind, SiteLists(admin.registry, events.site.id), reasons)
    return await page(request, "reviews", items=items, older=older, wanted=wanted, waiting=waiting, entries=entries)


async def give_verdict(request: Request, events: SiteEvents) -> Response:
    """On an event, a decision or an account."""
    form = request.state.form
    if (verdict := form.get("verdict")) not in LABELS:
        raise bad("verdict", "must be fraud or legitimate")
    given = Label(verdict, request.state.author, note_of(form), now_ms())
    if account := unpacked(form.get("account", "")):
        await label_account(request, events, account, given)
        return _recorded(request, given, NO_VISITOR, account)
    if (key := events.parse(event_id := form.get("event_id", ""))) is None:
        raise Refusal(404, "event_not_found", "no event has this event_id")
    async with _locks.setdefault(key, asyncio.Lock()):
        earlier = (await admin_of(request).lookups.run(_settlements, events, [key])).get(key, {}).get("review")
        if earlier and form.get("replaces") != str(earlier.reviewed_at) and not _is_repeat(earlier, given):
            back = local_path(form.get("back"))
            return await page(request, "verdict", 409, earlier=earlier, given=given, event_id=event_id, back=back)
        labelled = await label_event(request, events, event_id, given, by_analyst=True)
    return _recorded(request, given, key.visitor_id, labelled)


def _is_repeat(earlier: Review, given: Label) -> bool:
    return (earlier.verdict, earlier.author, earlier.note) == (given.label, given.author, given.note)


def _recorded(request: Request, given: Label, visitor_id: str, account: str | None) -> Response:
    """After fraud, the next page offers to block the device, and the account unless it may be the victim."""
    bans = {"ban_visitor": visitor_id != NO_VISITOR and visitor_id, "ban_account": account}
    return done(request, "verdict", **{name: value for name, value in bans.items() if value and given.label == "fraud"})


def _settlements(events: SiteEvents, keys: list[Key]) -> dict[Key, dict[str, Any]]:
    """The latest `review` of each, and whether the backend has `confirmed` its account since the decision."""
    found = defaultdict[Key, dict[str, Any]](dict)
    for update in updates_of(events, keys) if keys else ():
        if update["field"] == "review":
            found[key_of(update)]["review"] = msgspec.json.decode(update["value"], type=Review)
        elif update["field"] in ("linked_id", "passed"):
            found[key_of(update)]["confirmed"] = bool(update["value"])
    return found


def _with_verdicts(events: SiteEvents, rows: list[Row]) -> list[dict[str, Any]]:
    keys = [Key(row.visitor_id, row.timestamp, row.suffix) for row in rows]
    settlements, items = _settlements(events, keys), []
    for row, key in zip(rows, keys, strict=True):
        review, item = settlements[key].get("review"), asdict(row.presented(events))
        item["passed"] = item["decision"] == "review" and settlements[key].get("confirmed", False)
        items.append(item | (asdict(review) if review else dict.fromkeys(Review.__struct_fields__)))
    return items
