"""The fake's decisions, in the server's order: the event, the lists, the rules."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from tracio_client.decision import Account, Email, Fact, Outcome, Visitor
from tracio_client.testing.site import TRUST_ACTION, Event, Site


@dataclass(frozen=True)
class Inputs:
    """What a rule of the fake sees."""

    action: str | None
    facts: dict[str, Fact]
    email: Email | None
    visitor: Visitor | None
    account: Account | None


class Rule(NamedTuple):
    id: str
    then: Outcome
    when: Callable[[Inputs], object]
    always: bool


class Decider:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.rules: list[Rule] = []
        self.entries: dict[str, tuple[str, str, str]] = {}  # each one's list, kind and value

    def decide(self, event_id: str | None, question: dict[str, Any]) -> dict[str, Any]:
        site, linked_id = self._site, question.get("linked_id") or None
        event = site.events.get(event_id) if event_id else site.add_event("", "", question.get("ip_address", ""))
        if event is None or (event_id and not event.visitor_id):
            return _answer("block", ["unknown_event"])
        inputs = Inputs(
            question.get("action"),
            question.get("facts") or {},
            site.email(question["email"], linked_id) if question.get("email") else None,
            site.visitor(event, linked_id) if event_id else None,
            site.account(event, linked_id) if linked_id else None,
        )
        shown = asdict(inputs) | {"facts": inputs.facts or None, "decision_id": None if event_id else event.id}
        if event.is_used:
            return _answer("block", ["already_used"], **shown, event=event.shown(), retry=True)
        event.is_used, event.mailbox = True, inputs.email.normalized if inputs.email else None
        outcome, codes = self._judge(inputs, event, linked_id, not event_id and question["expect_event"])
        if outcome == "allow" and linked_id and inputs.account and question["confirm"]:
            site.confirm(event, linked_id, is_trusted=inputs.action == TRUST_ACTION or not inputs.account.known)
        return _answer(outcome, codes, **shown, event=event.shown() if event_id else None, first_use=bool(event_id))

    def _judge(self, inputs: Inputs, event: Event, linked_id: str | None, lacks_event: bool) -> tuple[str, list[str]]:
        values = {("visitor", event.visitor_id), ("account", linked_id), ("address", event.ip_address)}
        if email := inputs.email:
            labels = email.domain.split(".")
            values |= {("email", email.normalized), *(("domain", ".".join(labels[n:])) for n in range(len(labels)))}
        for name, fact in inputs.facts.items():
            values.add(("fact", f"{name}={fact if isinstance(fact, str) else json.dumps(fact)}"))
        listed = sorted({(name, kind) for name, kind, value in self.entries.values() if (kind, value) in values})
        if blocked := [f"blocked_{kind}" for name, kind in listed if name == "block"]:
            return "block", blocked
        matched = [rule for rule in self.rules if (rule.always or not listed) and rule.when(inputs)]
        matched.sort(key=lambda rule: rule.then != "block")
        if codes := [rule.id for rule in matched] + ["no_event"] * lacks_event:
            return matched[0].then if matched else "review", codes
        return "allow", [f"trusted_{kind}" for _, kind in listed]


def _answer(outcome: str, codes: list[str], **rest: object) -> dict[str, Any]:
    reasons = [{"code": code, "message": code} for code in codes]
    return {"decision": outcome, "reasons": reasons, "shadow": [], "first_use": False} | rest
