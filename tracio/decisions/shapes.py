"""A decision as backends ask for it and get it. These classes also describe it in the OpenAPI document."""

from typing import Annotated, Any, TypedDict

import msgspec
from msgspec import Meta

from tracio._core.base.limits import MAX_LINKED_ID_BYTES
from tracio._core.events.table import ForRules
from tracio.events.shapes import Finding, Identification, Outcome, Reason, Risk, Shape

MAX_ACTION_LENGTH = 256

Fact = str | int | float | bool


class Question(msgspec.Struct, forbid_unknown_fields=True):
    event_id: Annotated[str, Meta(description="as the browser sent it, unless it is in the path")] | None = None
    linked_id: Annotated[str, Meta(max_length=MAX_LINKED_ID_BYTES, description="the account")] | None = None
    action: Annotated[str, Meta(max_length=MAX_ACTION_LENGTH, description="such as signup or login")] | None = None
    ip_address: Annotated[str, Meta(description="used if there is no event")] | None = None
    confirm: Annotated[bool, Meta(description="whether an allow pairs the visitor and the account")] | None = True
    expect_event: Annotated[bool, Meta(description="false for a call that has no browser")] | None = True
    email: Annotated[str, Meta(description="the account's e-mail address")] | None = None
    facts: Annotated[dict[str, Any], Meta(description="text, numbers and booleans, for the rules")] | None = None


class VisitorFacts(Shape):
    id: str
    accounts: Annotated[int, Meta(description="confirmed, with the one being decided")]
    related_accounts: Annotated[int, Meta(description="with those of its twins and its other browsers")]
    fraud_accounts: Annotated[int, Meta(description="confirmed, and last labelled as fraud; absent for none")] = 0


class EmailFacts(Shape):
    normalized: Annotated[str, Meta(description="the one spelling of its mailbox")]
    domain: str
    disposable: Annotated[bool, Meta(description="its domain gives out throw-away addresses")]
    accounts: Annotated[int, Meta(description="confirmed or imported with this mailbox, and the one being decided")]


class AccountFacts(Shape):
    new_device: Annotated[bool, Meta(description="false only if this browser storage is trusted for the account")]
    devices: Annotated[int, Meta(description="its confirmed visitors, and one more for a new device")]
    familiar: Annotated[bool, Meta(description="this visitor is one of its own, perhaps by its signals alone")]
    known: Annotated[bool, Meta(description="it was confirmed before this decision")]


class CountsByWindow(TypedDict):
    five_minutes: int
    one_hour: int
    one_day: int


class Counts(TypedDict):
    """Only rules see these."""

    decisions: CountsByWindow
    recent_accounts: CountsByWindow


class BriefReasons(ForRules, kw_only=True):
    risk: list[Finding] | None = None
    linked_id_source: str | None = None


class BriefEvent(Risk):
    """The fields of the event that need no ClickHouse."""

    event_id: str
    timestamp: int
    replayed: bool
    ip_address: str
    identification: Identification
    tracio: BriefReasons
    linked_id: Annotated[str, Meta(description="if this decision confirmed it")] | None = None


class Answer(Shape):
    decision: Outcome
    reasons: list[Reason]
    shadow: Annotated[list[Reason], Meta(description="shadow rules that matched")]
    first_use: bool
    visitor: VisitorFacts | None
    account: AccountFacts | None
    event: BriefEvent | None
    action: str | None = None
    linked_id: str | None = None
    failed: Annotated[list[Reason], Meta(description="rules that could not be worked out")] = msgspec.field(
        default_factory=list
    )
    retry: Annotated[bool, Meta(description="a fresh event may pass")] = False
    degraded: Annotated[bool, Meta(description="a store lacks data, so the counts may be too low")] = False
    decision_id: Annotated[str, Meta(description="without an event; PATCH takes it in place of one")] | None = None
    email: EmailFacts | None = None
    facts: Annotated[dict[str, Fact], Meta(description="as they were given")] | None = None
