"""Why a rule matched a recorded decision: the values that it saw, and the accounts behind its counts. This blocks."""

from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec

from tracio._core.decisions.counters import Counters
from tracio._core.decisions.values import value_at
from tracio.decisions.graph.links import Links
from tracio.decisions.history import Row, alike_decisions
from tracio.decisions.rules.counters import Field, built_in_counters
from tracio.decisions.rules.inputs import condition_of
from tracio.decisions.rules.memory import uses_in
from tracio.decisions.rules.ruleset import Rule, RuleSet
from tracio.events.query.scope import SiteEvents
from tracio.stores.clickhouse.schema.catalog import DatabaseError

MAX_READ = 1_000  # decisions or links, for one count


class Seen(NamedTuple):
    field: str
    value: Any  # None if it was absent
    accounts: list[str]  # the latest first
    has_more: bool


class Explained(NamedTuple):
    rule: Rule
    seen: list[Seen]


class Explainer:
    def __init__(self, events: SiteEvents, row: Row, rules: RuleSet, relatives: Collection[str] = ()) -> None:
        """`rules` are those that were in force."""
        self._events, self._row, self._rules, self._relatives = events, row, rules, relatives
        self._counters = Counters(events.site, rules)
        self._inputs, self._entries = self._counters.recorded(row.inputs or "{}", row.timestamp, row.suffix)
        self._seen: dict[Field, Seen] = {}

    def explain(self, codes: Collection[str]) -> dict[str, Explained]:
        """By the codes that are rules' IDs."""
        return {
            rule.id: Explained(
                rule, list(map(self._see, sorted({use.field for use in uses_in(condition_of(rule.when))})))
            )
            for rule in self._rules.rules
            if rule.id in codes
        }

    def _see(self, field: Field) -> Seen:
        if field not in self._seen:
            value = value_at(self._inputs, field)
            try:
                accounts, has_more = self._counted(field) if value else ([], False)
            except DatabaseError as error:
                if not error.is_over_limit:
                    raise
                accounts, has_more = [], True
            self._seen[field] = Seen(".".join(field), value, list(dict.fromkeys(accounts)), has_more)
        return self._seen[field]

    def _counted(self, field: Field) -> tuple[list[str], bool]:
        match field:
            case ("visitor", "accounts" | "fraud_accounts"):
                return self._paired([self._row.visitor_id])
            case ("visitor", "related_accounts"):
                return self._paired([self._row.visitor_id, *self._relatives])
            case ("email", "accounts"):
                rows = alike_decisions(self._events, self._row, [("email", "normalized")], 0, MAX_READ)
                return [_account_in(msgspec.json.decode(row.inputs)) for row in rows], len(rows) == MAX_READ
        return self._in_counter(field)

    def _paired(self, visitor_ids: list[str]) -> tuple[list[str], bool]:
        links = Links(self._events).of("visitor", visitor_ids, MAX_READ)
        earlier = [link.linked_id for link in links if link.first_seen_at <= self._row.decided_us // 1000]
        return list(filter(None, [_account_in(self._inputs), *earlier])), len(links) >= MAX_READ

    def _in_counter(self, field: Field) -> tuple[list[str], bool]:
        """ClickHouse finds the decisions with the same key, and the counter says which of them added to it."""
        definitions = {each.id: each for each in (*built_in_counters(self._rules.uses), *self._rules.counters)}
        for entry in self._entries:
            if window_ms := dict(entry.counter.windows).get(field):
                fields = {use.field for use in uses_in(definitions[entry.counter.id].by.expression)}
                since_ms = self._row.decided_us // 1000 - window_ms
                rows = alike_decisions(self._events, self._row, sorted(fields), since_ms, MAX_READ)
                recorded = (self._counters.recorded(row.inputs, row.timestamp, row.suffix) for row in rows)
                added = (inputs for inputs, own in recorded if any(e.key == entry.key and e.member for e in own))
                return list(map(_account_in, added)), len(rows) == MAX_READ
        return [], False


def _account_in(inputs: dict[str, Any]) -> str:
    return str(value_at(inputs, ("account", "id")) or "")
