"""From list entries and rules to allow, review or block. Nothing here waits or changes anything."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from tracio.decisions.lists.kinds import KINDS
from tracio.decisions.lists.matcher import Match
from tracio.decisions.rules.ruleset import Rule, RuleSet
from tracio.events.shapes import Outcome, Reason

UNKNOWN_EVENT = Reason("unknown_event", "This site has no such event: its ID is malformed or forged, or it was erased.")
REPLAYED = Reason("replayed", "The browser's request was a copy of an earlier one.")
ALREADY_USED = Reason("already_used", "This event has had its one decision. Get a fresh event from the browser.")
EXPIRED = Reason("expired", "This event is too old for a decision. Get a fresh event from the browser.")
NO_EVENT = Reason(
    "no_event", "The browser sent no event. An ad blocker or an outage causes that, and so can an abuser."
)

_GUESSED = "The block list holds this visitor, but this browser may only look like it."
_RELATED_BLOCKED = Reason(
    "related_blocked", "The block list holds a visitor that may be this device: a twin, or another of its browsers."
)
_ENTRY = re.compile(r"The \w+ list holds this .*, as the entry ((?:[0-9a-f]{2})+)\.")


class Ruling(msgspec.Struct, frozen=True):
    decision: Outcome
    reasons: list[Reason]
    shadow: Sequence[Reason] = ()
    failed: Sequence[Reason] = ()
    is_trusted: bool = False
    floor: Outcome = "block"  # what would be decided without any rules


def rule_on(
    inputs: dict[str, Any],
    entries: list[Match],
    rules: RuleSet,
    is_guess: bool = False,
    is_relative_blocked: bool = False,
    for_no_event: Outcome = "allow",
) -> Ruling:
    """A guess must not ban a stranger, nor lend one a visitor's trust."""
    doubts: list[Reason] = []
    is_trusted, trust = False, []
    if entries:
        sure = [entry for entry in entries if not (is_guess and entry.kind == "visitor")]
        if blocks := _listed("blocked", (entry for entry in sure if entry.list == "block")):
            return Ruling("block", blocks)
        if any(entry.list == "block" for entry in entries):
            doubts = [Reason("blocked_visitor", _GUESSED)]
        is_trusted = bool(trust := _listed("trusted", sure))
    if is_relative_blocked:
        doubts.append(_RELATED_BLOCKED)
    if for_no_event != "allow":
        doubts.append(NO_EVENT)
    floor: Outcome = "block" if for_no_event == "block" else "review" if doubts else "allow"
    matched, shadow, failed = rules.evaluate(inputs, trusted=is_trusted)
    if not (matched or shadow or failed):
        return Ruling(floor, doubts or trust, (), (), is_trusted, floor)
    reasons = _named(sorted(matched, key=lambda rule: rule.then != "block")) + doubts
    return Ruling(strictest(matched, floor), reasons or trust, _named(shadow), _named(failed), is_trusted, floor)


def strictest(matched: Sequence[Rule], floor: Outcome) -> Outcome:
    if not matched:
        return floor
    return "block" if floor == "block" or any(rule.then == "block" for rule in matched) else "review"


def _named(rules: Iterable[Rule]) -> list[Reason]:
    return [Reason(rule.id, rule.message) for rule in rules]


def _listed(verb: str, entries: Iterable[Match]) -> list[Reason]:
    """One for each kind."""
    return [_by_entry(f"{verb}_{kind}", entry.id) for kind, entry in {entry.kind: entry for entry in entries}.items()]


def _by_entry(code: str, entry_id: str) -> Reason:
    verb, _, kind = code.partition("_")
    return Reason(code, f"The {verb.removesuffix('ed')} list holds this {KINDS[kind].noun}, as the entry {entry_id}.")


def detail_of(reason: Reason) -> str | bytes:
    """What `reason_from` needs besides the code: the ID of a list's entry, if it names one."""
    entry = _ENTRY.fullmatch(reason.message) if reason.code.partition("_")[2] in KINDS else None
    return bytes.fromhex(entry[1]) if entry else ""


def reason_from(code: str, detail: str | bytes, rules: RuleSet) -> Reason:
    """A rule's message is today's, which is the same unless the rules have just been changed."""
    if detail:
        return _by_entry(code, detail.hex()) if isinstance(detail, bytes) else Reason(code, detail)
    fixed = {"blocked_visitor": _GUESSED} | {each.code: each.message for each in (NO_EVENT, _RELATED_BLOCKED)}
    messages = fixed | {rule.id: rule.message for rule in rules.rules}
    return Reason(code, messages.get(code, f"The rule {code} matched."))
