"""The queue of decisions to review, and analysts' verdicts on them."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response

from tracio.base.clock import now_ms
from tracio.decisions.history import Row, Search, all_decisions, find_decisions
from tracio.events.query.lookup import updates_of
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import NO_VISITOR, Key, Stored, key_of
from tracio.events.query.updates import update
from tracio.events.shapes import Review
from tracio.processes.admin.api.decisions import Action
from tracio.processes.admin.api.events import set_fields
from tracio.processes.admin.arrival import caught_up
from tracio.processes.admin.dashboard.actions import done
from tracio.processes.admin.dashboard.downloads import Columns, download, fields, is_download
from tracio.processes.admin.dashboard.forms import asked, note_of
from tracio.processes.admin.dashboard.pages import page
from tracio.processes.admin.inputs import LinkedId, VisitorId, bad
from tracio.processes.admin.state import admin_of, record

PAGE_DECISIONS = 30

_SEARCHES = {
    "open": Search(decision="review", is_reviewed=False),
    "closed": Search(decision="review", is_reviewed=True),
    "blocked": Search(decision="block"),
    "all": Search(),
}
_COLUMNS: Columns = {
    **fields("decided_at", "event_id", "visitor_id", "linked_id", "action", "decision"),
    "reasons": lambda item: [reason.code for reason in item["reasons"]],
    **fields(*Review.__struct_fields__),
}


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
    items, older = await admin.scans.run(run)
    return await page(request, "reviews", items=items, older=older, wanted=wanted)


async def give_verdict(request: Request, events: SiteEvents) -> Response:
    """It also sets the event's `suspect`, by which a backend can find it. An approval confirms, as a PATCH would."""
    admin, form = admin_of(request), request.state.form
    if (verdict := form.get("verdict")) not in ("fraud", "legitimate"):
        raise bad("verdict", "must be fraud or legitimate")
    review, event_id = Review(verdict, request.state.author, note_of(form), now_ms()), form.get("event_id", "")
    changes = {"review": review, "suspect": verdict == "fraud"}
    texts = {name: msgspec.json.encode(value).decode() for name, value in changes.items()}
    await caught_up(admin)
    key = events.parse(event_id)
    search = Search(visitor_ids=[key.visitor_id], timestamps=[key.timestamp], decision="review") if key else None
    held = await admin.scans.run(find_decisions, events, search, 1) if search else []
    approved = held[0].presented(events).linked_id if held and verdict == "legitimate" else None
    if key and key.visitor_id == NO_VISITOR:
        await admin.lookups.run(update, events, Stored.absent(key), texts)
        if approved:
            await admin.pair_changes.make_known(events, key, approved)
        subjects = []
    else:
        event = await set_fields(admin, events, event_id, texts | ({"linked_id": approved} if approved else {}))
        subjects = [("visitor", event.visitor_id)]
    record(request, f"verdict: {verdict}", subjects, review.note)
    return done(request, "verdict")


def _with_verdicts(events: SiteEvents, rows: list[Row]) -> list[dict[str, Any]]:
    keys = {row.position: Key(row.visitor_id, row.timestamp, row.suffix) for row in rows}
    reviewed = {keys[row.position] for row in rows if row.presented(events).decision == "review"}
    updates = updates_of(events, reviewed) if reviewed else []
    reviews = {key_of(each): msgspec.json.decode(each["value"]) for each in updates if each["field"] == "review"}
    none = dict.fromkeys(Review.__struct_fields__)
    return [msgspec.structs.asdict(row.presented(events)) | reviews.get(keys[row.position], none) for row in rows]
