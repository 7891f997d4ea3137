"""Recorded decisions under other rules: what each rule matches, and what would be decided otherwise."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from tracio._core.decisions.counters import Counters
from tracio._core.events.event_id import EventIds
from tracio.control.document import Site
from tracio.decisions.history import Row
from tracio.decisions.labels import LABELS
from tracio.decisions.past_counts import PastCounts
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


def look_back_ms(rules: RuleSet, site: Site) -> int:
    """How long before a decision its counters begin."""
    return Counters(site, rules).longest_ms


def backtest(
    rules: RuleSet, rows: Iterable[Row], site: Site, start_ms: int = 0, baseline: RuleSet | None = None
) -> Report:
    """`rows` come oldest first, and those before `start_ms` only add to the counters.

    A change is from what `baseline` would decide, or else from what was decided. Each decision keeps the accounts and
    list entries that it had, whatever earlier ones would have become.
    """
    past, ids = PastCounts(Counters(site, rules)), EventIds(site.hash_key)
    baseline_past = baseline and PastCounts(Counters(site, baseline))
    report = Report(rules=Counter({rule.id: 0 for rule in rules.rules}))
    report.labelled = {rule.id: dict.fromkeys(LABELS, 0) for rule in rules.rules}
    for row in rows:
        inputs = past.inputs_of(row) if row.inputs else {}
        baseline_inputs = baseline_past.inputs_of(row) if baseline_past and row.inputs else {}
        if row.decided_us < start_ms * 1000:
            continue
        report.decisions += 1
        if row.floor == "block":  # no rule could change it
            continue
        matched, shadow, failed = rules.evaluate(inputs, trusted=bool(row.trusted))
        report.rules.update(rule.id for rule in matched + shadow)
        for rule in matched + shadow if row.label else ():
            report.labelled[rule.id][row.label] += 1
        report.failed.update(rule.id for rule in failed)
        if baseline:
            was = strictest(baseline.evaluate(baseline_inputs, trusted=bool(row.trusted)).matched, row.floor)
        else:
            was = msgspec.json.decode(row.summary, type=Decision).decision
        if was != (would_be := strictest(matched, row.floor)):
            report.changes[f"{was} to {would_be}"] += 1
            event_id, names = ids.format(row.visitor_id, row.timestamp, row.suffix), [rule.id for rule in matched]
            change = Change(event_id, was, would_be, names, row.visitor_id != NO_VISITOR)
            report.examples = [change, *report.examples][:MAX_EXAMPLES]
    return report
