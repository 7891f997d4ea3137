"""How suspect some visitors and accounts have lately been."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

from tracio.base.clock import DAY_MS, now_ms
from tracio.decisions.graph.links import Node, names_of
from tracio.events.query.scope import WIDE_SCAN, SiteEvents

RECENT_DAYS = 7


class RecentRisk(NamedTuple):
    scores: dict[str, int]  # each visitor's highest, if above zero
    related: dict[str, tuple[str, str]]  # other visitors that may be one of these machines: which, and why
    stops: dict[Node, Counter[str]]  # its reviews and blocks


def recent_risk_of(events: SiteEvents, nodes: Collection[Node]) -> RecentRisk:
    risk, start = RecentRisk({}, {}, defaultdict(Counter)), now_ms() - RECENT_DAYS * DAY_MS
    visitor_ids, accounts = names_of(nodes, "visitor"), names_of(nodes, "account")
    if visitor_ids:
        rows = events.query("connections/scores", WIDE_SCAN, visitor_ids=visitor_ids, start=start)
        risk.scores.update((row["visitor_id"], row["score"]) for row in rows if row["score"])
        named = {item[:20]: (row["visitor_id"], item[21:]) for row in rows for item in row["relations"]}
        outside = named.keys() - set(visitor_ids) - events.erased(named)
        risk.related.update((each, named[each]) for each in sorted(outside) if named[each][1] != "candidate")
    for row in events.query("connections/stops", WIDE_SCAN, visitor_ids=visitor_ids, accounts=accounts, start=start):
        for node in (Node("visitor", row["visitor_id"]), Node("account", row["account"])):
            risk.stops[node][row["outcome"]] += row["total"]
    return risk
