"""The answer to `decide`."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from tracio_client.errors import ApiError

Outcome: TypeAlias = Literal["allow", "review", "block"]


@dataclass(frozen=True)
class Reason:
    code: str
    message: str


@dataclass(frozen=True)
class Visitor:
    id: str
    accounts: int
    related_accounts: int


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

    def __bool__(self) -> bool:
        raise TypeError('a Decision is neither true nor false; test `.decision == "allow"`')


def decision_of(answer: Any) -> Decision:
    try:
        visitor, account = answer.get("visitor"), answer.get("account")
        return Decision(
            answer["decision"],
            [Reason(each["code"], each["message"]) for each in answer["reasons"]],
            [Reason(each["code"], each["message"]) for each in answer["shadow"]],
            first_use=answer["first_use"],
            visitor=visitor and Visitor(visitor["id"], visitor["accounts"], visitor["related_accounts"]),
            account=account
            and Account(account["new_device"], account["devices"], account["familiar"], account["known"]),
            event=answer.get("event"),
            retry=answer.get("retry", False),
            degraded=answer.get("degraded", False),
            decision_id=answer.get("decision_id"),
        )
    except (AttributeError, LookupError, TypeError):
        raise ApiError(200, "unexpected_response", "the answer was no decision") from None
