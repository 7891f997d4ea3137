"""What Redis keeps of a decision for a repeat of its call: a few dozen bytes, from which the answer is made again."""

from collections.abc import Sequence
from typing import get_args

import msgspec

from tracio.decisions.policy import Ruling, detail_of, reason_from
from tracio.decisions.rules.ruleset import RuleSet
from tracio.decisions.shapes import AccountFacts, Answer
from tracio.events.shapes import Outcome, Reason

_OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

Reasons = list[tuple[str, str | bytes]]  # each a code, and what else its message needs


class Kept(msgspec.Struct, array_like=True):
    decision: int
    reasons: Reasons
    shadow: Reasons
    failed: Reasons
    accounts: tuple[int, int, int] | None  # the visitor's, with its relatives', and those labelled as fraud
    account: tuple[bool, int, bool, bool] | None
    is_confirmed: bool
    is_degraded: bool
    decision_id: str | None
    mailbox_accounts: int

    def ruling(self, rules: RuleSet) -> Ruling:
        reasons = ([reason_from(*each, rules) for each in some] for some in (self.reasons, self.shadow, self.failed))
        return Ruling(_OUTCOMES[self.decision], *reasons)  # type: ignore[arg-type]

    def account_facts(self) -> AccountFacts | None:
        return AccountFacts(*self.account) if self.account else None


_encode = msgspec.msgpack.Encoder().encode


def packed(answer: Answer, is_confirmed: bool) -> bytes:
    visitor, account = answer.visitor, answer.account
    failed = [(each.code, each.message) for each in answer.failed]
    return _encode(
        (
            *(_OUTCOMES.index(answer.decision), _brief(answer.reasons), _brief(answer.shadow), failed),
            visitor and (visitor.accounts, visitor.related_accounts, visitor.fraud_accounts),
            account and msgspec.structs.astuple(account),
            *(is_confirmed, answer.degraded, answer.decision_id, answer.email and answer.email.accounts),
        )
    )


def unpacked(data: bytes) -> Kept:
    return Kept(*msgspec.msgpack.decode(data))


def _brief(reasons: Sequence[Reason]) -> Reasons:
    return [(each.code, detail_of(each)) for each in reasons]
