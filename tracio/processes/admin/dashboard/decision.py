"""What the pages show of a decision's reasons: the rules as they then were, and the list entries."""

from collections.abc import Collection, Iterable
from typing import Any

from tracio.decisions.explanation import Explainer
from tracio.decisions.history import Row
from tracio.decisions.lists.entries import ListEntry
from tracio.decisions.lists.store import SiteLists
from tracio.decisions.policy import detail_of
from tracio.decisions.rules.ruleset import RuleSet
from tracio.events.query.scope import SiteEvents
from tracio.events.shapes import Reason
from tracio.processes.admin.audit_log import rules_at


def entries_behind(lists: SiteLists, reasons: Iterable[Reason]) -> dict[str, ListEntry | None]:
    """By the message of each reason that names one. None if it has since left its list. This blocks."""
    ids = {each.message: detail.hex() for each in reasons if isinstance(detail := detail_of(each), bytes)}
    found = {entry.id: entry for entry in lists.get(ids.values())}
    return {message: found.get(entry_id) for message, entry_id in ids.items()}


def explained(events: SiteEvents, lists: SiteLists, row: Row | None, relatives: Collection[str] = ()) -> dict[str, Any]:
    """Values for the macro `decision`. This blocks."""
    if row is None:
        return {"rules": {}, "entries": {}, "inputs": {}}
    decision, rules = row.presented(events), RuleSet.parse(rules_at(events, row.decided_us // 1000), is_new=False)
    codes = {each.code for each in (*decision.reasons, *decision.shadow, *decision.failed)}
    return {
        "rules": Explainer(events, row, rules, relatives).explain(codes),
        "entries": entries_behind(lists, decision.reasons),
        "inputs": decision.inputs or {},
    }
