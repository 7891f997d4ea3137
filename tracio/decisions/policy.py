"""From list entries and rules to allow, review or block. Nothing here waits or changes anything."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from tracio.decisions.lists.kinds import KINDS
from tracio.decisions.lists.matcher import Match
from tracio.decisions.rules.ruleset import Rule, RuleSet
from tracio.decisions.shapes import AccountFacts, BriefEvent, Counts, Question, VisitorFacts
from tracio.events.shapes import Outcome, Reason

UNKNOWN_EVENT = Reason("unknown_event", "This site has no such event: its ID is malformed or forged, or it was erased.")
REPLAYED = Reason("replayed", "The browser's request was a copy of an earlier one.")
ALREADY_USED = Reason("already_used", "This event has had its one decision. Get a fresh event from the browser.")
EXPIRED = Reason("expired", "This event is too old for a decision. Get a fresh event from the browser.")

_GUESSED = "The block list holds this visitor, but this browser may only look like it."
_RELATED_BLOCKED = Reason(
    "related_blocked", "The block list holds a visitor that may be this device: a twin, or another of its browsers."
)


class Ruling(msgspec.Struct, frozen=True):
    decision: Outcome
    reasons: list[Reason]
    shadow: Sequence[Reason] = ()
    failed: Sequence[Reason] = ()
    is_trusted: bool = False
    floor: Outcome = "block"  # what would be decided without any rules


def inputs_of(
    question: Question, event: BriefEvent, visitor: VisitorFacts, account: AccountFacts | None, counts: list[Counts]
) -> dict[str, Any]:
    """As tracio/decisions/rules/inputs.py describes them."""
    inputs = {
        "visitor": msgspec.structs.asdict(visitor) | counts[0],
        "account": account and {"id": question.linked_id, **msgspec.structs.asdict(account)},
        "address": counts[1],
        "network": counts[2],
        "event": msgspec.to_builtins(event),
    }
    if question.action:
        inputs["action"] = question.action
    if event.tracio.risk is not None:
        inputs["findings"] = [finding.code for finding in event.tracio.risk]
    return inputs


def rule_on(
    inputs: dict[str, Any], entries: list[Match], is_guess: bool, rules: RuleSet, is_relative_blocked: bool = False
) -> Ruling:
    """A guess must not ban a stranger, nor lend one a visitor's trust."""
    guessed: list[Reason] = []
    is_trusted, trust = False, []
    if entries:
        sure = [entry for entry in entries if not (is_guess and entry.kind == "visitor")]
        if blocks := _listed("blocked", (entry for entry in sure if entry.list == "block")):
            return Ruling("block", blocks)
        if any(entry.list == "block" for entry in entries):
            guessed = [Reason("blocked_visitor", _GUESSED)]
        is_trusted = bool(trust := _listed("trusted", sure))
    if is_relative_blocked:
        guessed.append(_RELATED_BLOCKED)
    floor: Outcome = "review" if guessed else "allow"
    matched, shadow, failed = rules.evaluate(inputs, trusted=is_trusted)
    if not (matched or shadow or failed):
        return Ruling(floor, guessed or trust, (), (), is_trusted, floor)
    reasons = _named(sorted(matched, key=lambda rule: rule.then != "block")) + guessed
    return Ruling(strictest(matched, floor), reasons or trust, _named(shadow), _named(failed), is_trusted, floor)


def strictest(matched: Sequence[Rule], floor: Outcome) -> Outcome:
    if not matched:
        return floor
    return "block" if any(rule.then == "block" for rule in matched) else "review"


def _named(rules: Iterable[Rule]) -> list[Reason]:
    return [Reason(rule.id, rule.message) for rule in rules]


def _listed(verb: str, entries: Iterable[Match]) -> list[Reason]:
    """One for each kind."""
    return [
        Reason(f"{verb}_{kind}", f"The {entry.list} list holds this {KINDS[kind].noun}, as the entry {entry.id}.")
        for kind, entry in {entry.kind: entry for entry in entries}.items()
    ]
