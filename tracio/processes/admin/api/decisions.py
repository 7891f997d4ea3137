"""The route that lists decisions. The deciders give them."""

from typing import Annotated

import msgspec
from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response

from tracio.base.clock import now_ms
from tracio.decisions.history import Search, find_decisions
from tracio.decisions.shapes import MAX_ACTION_LENGTH
from tracio.events.query.scope import SiteEvents
from tracio.events.shapes import Outcome, RecordedDecision, Shape
from tracio.processes.admin.api.events import json_response
from tracio.processes.admin.arrival import written
from tracio.processes.admin.inputs import LinkedId, VisitorId, parameters
from tracio.processes.admin.state import admin_of

MAX_PAGE = 1_000

Action = Annotated[str, Meta(min_length=1, max_length=MAX_ACTION_LENGTH)]


class DecisionSearch(msgspec.Struct):
    visitor_id: VisitorId | None = None
    linked_id: LinkedId | None = None
    action: Action | None = None
    decision: Outcome | None = None
    reason: Annotated[str, Meta(min_length=1, description="a reason's code, or a shadow rule's")] | None = None
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE)] = 100
    pagination_key: Annotated[str, Meta(pattern=r"^[0-9]{1,18}-[0-9]{1,10}$")] | None = None


class DecisionPage(Shape):
    decisions: list[RecordedDecision]
    pagination_key: str | None = None


async def search_decisions(request: Request, events: SiteEvents) -> Response:
    admin, asked = admin_of(request), parameters(request, DecisionSearch)
    visitor_ids = [asked.visitor_id] if asked.visitor_id else []
    search = Search(
        visitor_ids=visitor_ids,
        linked_id=asked.linked_id,
        action=asked.action,
        decision=asked.decision,
        rule=asked.reason,
    )
    time_us, _, suffix = (asked.pagination_key or "").partition("-")
    before = (int(time_us), int(suffix)) if time_us else None

    def run() -> DecisionPage:
        rows = find_decisions(events, search, asked.limit + 1, before)
        page = rows[: asked.limit]
        following = "{}-{}".format(*page[-1].position) if len(rows) > len(page) else None
        return DecisionPage([row.presented(events) for row in page], following)

    await written(admin, now_ms())
    return json_response(await admin.scans.run(run))
