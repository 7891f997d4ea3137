"""Recorded decisions under other rules: what each rule matches, and what would be decided otherwise."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from tracio._core.events.event_id import EventIds
from tracio.decisions.history import Row
from tracio.decisions.labels import LABELS
from tracio.decisions.policy import strictest
from tracio.decisions.rules.ruleset import RuleSet
from tracio.events.query.stored import NO_VISITOR
from tracio.events.shapes import Decision, Outcome

MAX_EXAMPLES = 10


class Change(msgspec.Struct):
    event_id: str
    was: Outcome
    would_be: Outcome
    rules: list[str]
    has_event: bool  # or else the ID is the decision's own


class Report(msgspec.Struct):
    decisions: int = 0
    rules: Counter[str] = msgspec.field(default_factory=Counter)  # matches, by rule
    failed: Counter[str] = msgspec.field(default_factory=Counter)
    changes: Counter[str] = msgspec.field(default_factory=Counter)  # by "allow to block" and so on
    labelled: dict[str, dict[str, int]] = {}  # matches, by rule and by label
    examples: list[Change] = []  # the latest changes


def backtest(rules: RuleSet, rows: Iterable[Row], ids: EventIds) -> Report:
    """Each decision keeps the counts and list entries that it had, whatever earlier ones would have become."""
    report = Report(rules=Counter({rule.id: 0 for rule in rules.rules}))
    report.labelled = {rule.id: dict.fromkeys(LABELS, 0) for rule in rules.rules}
    for row in rows:
        report.decisions += 1
        if row.floor == "block":  # no rule could change it
            continue
        matched, shadow, failed = rules.evaluate(msgspec.json.decode(row.inputs), trusted=bool(row.trusted))
        report.rules.update(rule.id for rule in matched + shadow)
        for rule in matched + shadow if row.label else ():
            report.labelled[rule.id][row.label] += 1
        report.failed.update(rule.id for rule in failed)
        was, would_be = msgspec.json.decode(row.summary, type=Decision).decision, strictest(matched, row.floor)
        if was != would_be:
            report.changes[f"{was} to {would_be}"] += 1
            if len(report.examples) < MAX_EXAMPLES:
                event_id = ids.format(row.visitor_id, row.timestamp, row.suffix)
                names = [rule.id for rule in matched]
                report.examples.append(Change(event_id, was, would_be, names, row.visitor_id != NO_VISITOR))
    return report
