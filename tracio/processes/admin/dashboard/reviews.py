"""The queue of decisions to review, and analysts' verdicts on them."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import asdict
from starlette.requests import Request
from starlette.responses import Response

from tracio.base.clock import now_ms
from tracio.decisions.history import Row, Search, all_decisions, find_decisions
from tracio.decisions.labels import LABELS, Label, with_verdicts
from tracio.events.query.scope import SiteEvents
from tracio.events.shapes import Review
from tracio.processes.admin.api.decisions import Action
from tracio.processes.admin.api.labels import label_account, label_event
from tracio.processes.admin.arrival import caught_up
from tracio.processes.admin.dashboard.actions import done
from tracio.processes.admin.dashboard.downloads import Columns, download, fields, is_download
from tracio.processes.admin.dashboard.forms import asked, note_of, unpacked
from tracio.processes.admin.dashboard.pages import page
from tracio.processes.admin.inputs import LinkedId, VisitorId, bad
from tracio.processes.admin.state import admin_of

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
    """On an event, a decision or an account."""
    form = request.state.form
    if (verdict := form.get("verdict")) not in LABELS:
        raise bad("verdict", "must be fraud or legitimate")
    given = Label(verdict, request.state.author, note_of(form), now_ms())
    if linked_id := unpacked(form.get("account", "")):
        await label_account(request, events, linked_id, given)
    else:
        await label_event(request, events, form.get("event_id", ""), given, by_analyst=True)
    return done(request, "verdict")


def _with_verdicts(events: SiteEvents, rows: list[Row]) -> list[dict[str, Any]]:
    none = dict.fromkeys(Review.__struct_fields__)
    return [
        asdict(row.presented(events)) | (asdict(review) if review else none)
        for row, review in with_verdicts(events, rows)
    ]
