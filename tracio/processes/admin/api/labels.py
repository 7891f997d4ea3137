"""The route that labels an account, an event or a decision."""

from typing import Annotated

import msgspec
from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response

from tracio._core.base.errors import Refusal, unavailable
from tracio._core.base.limits import MAX_LINKED_ID_BYTES
from tracio.base.clock import now_ms
from tracio.decisions import labels, pair_table
from tracio.decisions.history import first_decision
from tracio.decisions.labels import Label, may_be_a_strangers
from tracio.decisions.lists.entries import MAX_NOTE_LENGTH
from tracio.decisions.pair_changes import number_of
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import NO_VISITOR, Key, Stored
from tracio.events.query.updates import update
from tracio.events.shapes import Decision, LabelName, Review, Shape
from tracio.processes.admin.api.events import json_response, set_fields
from tracio.processes.admin.arrival import caught_up
from tracio.processes.admin.inputs import NoParameters, bad, parameters, struct_of
from tracio.processes.admin.state import admin_of, record


class NewLabel(msgspec.Struct, forbid_unknown_fields=True):
    label: LabelName
    linked_id: Annotated[str, Meta(description="the account")] | None = None
    event_id: Annotated[str, Meta(description="or a decision_id; in place of the account")] | None = None
    note: Annotated[str, Meta(max_length=MAX_NOTE_LENGTH)] | None = None


class Labelled(Shape):
    label: LabelName
    labelled_at: int
    linked_id: Annotated[str, Meta(description="the account that now has this label, if any")] | None = None
    event_id: str | None = None


async def add_label(request: Request, events: SiteEvents) -> Response:
    parameters(request, NoParameters)
    new = await struct_of(request, NewLabel)
    if bool(new.linked_id) == bool(new.event_id):
        raise bad("the body", "must have either a linked_id or an event_id")
    given = Label(new.label, request.state.author, new.note or "", now_ms())
    if linked_id := new.linked_id:
        await label_account(request, events, linked_id, given)
    else:
        linked_id = await label_event(request, events, new.event_id or "", given)
    return json_response(Labelled(new.label, given.labelled_at, linked_id, new.event_id or None))


async def label_account(request: Request, events: SiteEvents, linked_id: str, given: Label) -> None:
    if len(linked_id.encode()) > MAX_LINKED_ID_BYTES:
        raise bad("linked_id", f"is over the limit of {MAX_LINKED_ID_BYTES} bytes")
    admin = admin_of(request)
    await admin.pair_changes.label(events, linked_id, given.label == "fraud")
    await admin.lookups.run(labels.add, events, linked_id, given)
    if not given.by_verdict:
        record(request, f"label: {given.label}", [("account", linked_id)])  # the note must go with the account


async def label_event(
    request: Request, events: SiteEvents, event_id: str, given: Label, *, by_analyst: bool = False
) -> str | None:
    """It also sets `suspect`, and returns the account that got the label too. An analyst's approval confirms."""
    admin, key = admin_of(request), events.parse(event_id)
    review = Review(given.label, given.author, given.note, given.labelled_at)
    changes = {"review": review, "suspect": given.label == "fraud"}
    texts = {name: msgspec.json.encode(value).decode() for name, value in changes.items()}
    if not await caught_up(admin):
        raise unavailable("decisions still wait for the event store")
    decision = await admin.scans.run(_decision_on, events, key) if key else None
    approves = by_analyst and given.label == "legitimate"
    approved = decision.linked_id if approves and decision and decision.decision == "review" else None
    if key and key.visitor_id == NO_VISITOR:
        if decision is None:
            raise Refusal(404, "event_not_found", "no decision has this ID")
        await admin.lookups.run(update, events, Stored.absent(key), texts)
        if approved:
            await admin.pair_changes.make_known(events, key, approved)
        account, subjects = None if may_be_a_strangers(events.site, decision) else decision.linked_id, []
    else:
        event = await set_fields(admin, events, event_id, texts | ({"linked_id": approved} if approved else {}))
        account, subjects = await admin.scans.run(_account_of, events, event, decision), [("visitor", event.visitor_id)]
    if account := approved or account:
        await label_account(request, events, account, msgspec.structs.replace(given, note="", by_verdict=True))
    subjects += [("account", named)] if (named := account or (decision and decision.linked_id)) else []
    record(request, f"verdict: {given.label}", subjects, given.note if by_analyst else "")
    return account or None


def _decision_on(events: SiteEvents, key: Key) -> Decision | None:
    row = first_decision(events, key)
    return row.presented(events) if row else None


def _account_of(events: SiteEvents, event: Stored, decision: Decision | None) -> str | None:
    """Not the victim of an attempt from a browser that is not the account's own."""
    if "linked_id" in event.updates or not (decision and decision.linked_id):
        return event.updates.get("linked_id")
    ties = [tie for tie in pair_table.ties_of(events, [number_of(events.site, decision.linked_id)]) if tie.paired_at]
    if any(tie.visitor_id != NO_VISITOR and tie.storage == event.lineage for tie in ties):
        return decision.linked_id
    is_known = any(not tie.labelled_us for tie in ties)
    return None if is_known or may_be_a_strangers(events.site, decision) else decision.linked_id
