"""The routes that give decisions, list them, and undo a confirmed pair."""

from collections.abc import Awaitable
from typing import Annotated

import msgspec
from msgspec import Meta
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.requests import Request
from starlette.responses import Response

from tracio._core.base.errors import Refusal, unavailable
from tracio._core.base.limits import MAX_LINKED_ID_BYTES
from tracio.base.clock import now_ms
from tracio.decisions.history import Search, find_decisions
from tracio.decisions.shapes import Question
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import Stored
from tracio.events.shapes import Outcome, RecordedDecision, Shape
from tracio.processes.admin.api.events import json_response
from tracio.processes.admin.arrival import stored_event, written
from tracio.processes.admin.inputs import LinkedId, NoParameters, VisitorId, bad, body_of, parameters
from tracio.processes.admin.state import Admin, admin_of, record

MAX_PAGE = 1_000
MAX_IDEMPOTENCY_KEY_LENGTH = 1_024

_decode = msgspec.json.Decoder(Question).decode
_NO_STORE = {"Cache-Control": "no-store"}


class _AnyText(PathConvertor):
    """Whatever a browser gives as its event ID must be blocked. It must not miss the route."""

    regex = "(?s:.*)"


register_url_convertor("any_text", _AnyText())


class DecisionSearch(msgspec.Struct):
    visitor_id: VisitorId | None = None
    linked_id: LinkedId | None = None
    decision: Outcome | None = None
    reason: Annotated[str, Meta(min_length=1, description="a reason's code, or a shadow rule's")] | None = None
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE)] = 100
    pagination_key: Annotated[str, Meta(pattern=r"^[0-9]{1,18}-[0-9]{1,10}$")] | None = None


class DecisionPage(Shape):
    decisions: list[RecordedDecision]
    pagination_key: str | None = None


class PairName(msgspec.Struct):
    visitor_id: VisitorId
    linked_id: LinkedId


async def decide(request: Request, events: SiteEvents) -> Response:
    """Most calls skip this handler: see shortcut.py."""
    parameters(request, NoParameters)
    event_id, idempotency_key = request.path_params["event_id"], request.headers.get("idempotency-key")
    answer = await decision(admin_of(request), events, event_id, await body_of(request), idempotency_key)
    return Response(answer, headers=_NO_STORE, media_type="application/json")


def decision(
    admin: Admin, events: SiteEvents, event_id: str, body: bytes, idempotency_key: str | None
) -> Awaitable[bytes]:
    question = _question(body)
    if len(idempotency_key or "") > MAX_IDEMPOTENCY_KEY_LENGTH:
        raise bad("Idempotency-Key", f"is over the limit of {MAX_IDEMPOTENCY_KEY_LENGTH} characters")

    async def load() -> Stored:
        try:
            event = await stored_event(admin, events, event_id)
        except Refusal as refusal:
            if refusal.status == 404:  # though its ID is genuine
                raise unavailable("neither Redis nor ClickHouse has this event") from None
            raise
        admin.decisions.recorder.show_on(events, event)
        return event

    return admin.decisions.decide(events, event_id, question, idempotency_key, load)


async def search_decisions(request: Request, events: SiteEvents) -> Response:
    admin, asked = admin_of(request), parameters(request, DecisionSearch)
    visitor_ids = [asked.visitor_id] if asked.visitor_id else []
    search = Search(visitor_ids=visitor_ids, linked_id=asked.linked_id, decision=asked.decision, rule=asked.reason)
    time_us, _, suffix = (asked.pagination_key or "").partition("-")
    before = (int(time_us), int(suffix)) if time_us else None

    def run() -> DecisionPage:
        rows = find_decisions(events, search, asked.limit + 1, before)
        page = rows[: asked.limit]
        following = "{}-{}".format(*page[-1].position) if len(rows) > len(page) else None
        return DecisionPage([row.presented(events) for row in page], following)

    await written(admin, now_ms())
    return json_response(await admin.scans.run(run))


async def undo_pair(request: Request, events: SiteEvents) -> Response:
    pair = parameters(request, PairName)
    await admin_of(request).decisions.undo(events, pair.visitor_id, pair.linked_id)
    record(request, "undo pair", [("visitor", pair.visitor_id), ("account", pair.linked_id)])
    return Response()


def _question(body: bytes) -> Question:
    """Empty and null are the same as absent."""
    try:
        asked = _decode(body.strip() or b"{}")
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise bad("the body", f"is invalid: {str(error).replace('$.', ''):.300}") from None
    if asked.linked_id and len(asked.linked_id.encode()) > MAX_LINKED_ID_BYTES:
        raise bad("linked_id", f"is over the limit of {MAX_LINKED_ID_BYTES} bytes")
    return Question(asked.linked_id or None, asked.action or None, asked.confirm is not False)
