"""The answer to `decide`."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeAlias

from tracio_client.errors import ApiError

Outcome: TypeAlias = Literal["allow", "review", "block"]
Fact: TypeAlias = str | int | float | bool


@dataclass(frozen=True)
class Reason:
    code: str
    message: str


@dataclass(frozen=True)
class Visitor:
    id: str
    accounts: int
    related_accounts: int
    fraud_accounts: int = 0  # its confirmed accounts whose latest label is "fraud"


@dataclass(frozen=True)
class Email:
    normalized: str
    domain: str
    disposable: bool
    accounts: int  # with this mailbox, this one included


@dataclass(frozen=True)
class Account:
    new_device: bool  # false only if this browser storage is trusted for the account
    devices: int
    familiar: bool = False  # the visitor is one of the account's, perhaps by its signals alone
    known: bool = False  # the account was confirmed before this decision


@dataclass(frozen=True)
class Decision:
    decision: Outcome
    reasons: list[Reason]
    shadow: list[Reason] = field(default_factory=list)
    first_use: bool = False
    visitor: Visitor | None = None
    account: Account | None = None
    event: dict[str, Any] | None = None
    retry: bool = False  # a fresh event may pass
    degraded: bool = False
    outage: bool = False  # tracio gave no answer, and this is the caller's own `on_outage`
    decision_id: str | None = None  # if there was no event; `update_event` takes it in place of an event ID
    email: Email | None = None
    facts: dict[str, Fact] | None = None
    failed: list[Reason] = field(default_factory=list)  # rules that could not be evaluated

    def __bool__(self) -> bool:
        raise TypeError('a Decision is neither true nor false; test `.decision == "allow"`')


def record_of(kind: Any, answer: Any) -> Any:
    """An instance of that dataclass, or None for None. A later server may send fields that it lacks."""
    return answer and kind(**{each.name: answer[each.name] for each in fields(kind) if each.name in answer})


def decision_of(answer: Any) -> Decision:
    try:
        return Decision(
            answer["decision"],
            [record_of(Reason, each) for each in answer["reasons"]],
            [record_of(Reason, each) for each in answer["shadow"]],
            first_use=answer["first_use"],
            visitor=record_of(Visitor, answer.get("visitor")),
            account=record_of(Account, answer.get("account")),
            event=answer.get("event"),
            retry=answer.get("retry", False),
            degraded=answer.get("degraded", False),
            decision_id=answer.get("decision_id"),
            email=record_of(Email, answer.get("email")),
            facts=answer.get("facts"),
            failed=[record_of(Reason, each) for each in answer.get("failed", ())],
        )
    except (AttributeError, LookupError, TypeError):
        raise ApiError(200, "unexpected_response", "the answer was no decision") from None
