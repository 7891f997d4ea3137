"""The figures of the dashboard that span many events."""

from collections import Counter, defaultdict
from typing import NamedTuple

from tracio.base.clock import now_ms
from tracio.base.sql import Sql
from tracio.events.query.scope import SCAN, SiteEvents

HOUR_S, DAY_S = 3_600, 86_400
MAX_SHARERS = 100
_ROLLUPS = {HOUR_S: Sql("events_hourly"), DAY_S: Sql("events_daily")}


class Sharer(NamedTuple):
    subject: str
    partners: int
    last_seen_at: int
    attempted: int  # of the partners, those that only attempts tie to it


def traffic(events: SiteEvents, step_s: int, steps: int) -> dict[int, Counter[str]]:
    """The latest hours or days by their start in seconds, each with a count per match, `degraded` and `replayed`."""
    last = now_ms() // 1000 // step_s * step_s
    periods = {start: Counter[str]() for start in range(last - (steps - 1) * step_s, last + 1, step_s)}
    for row in events.query("traffic", SCAN, table=_ROLLUPS[step_s], first_period=min(periods)):
        if row["period"] in periods:  # another host's clock may be ahead
            counts = {row["match"]: row["total"], "degraded": row["degraded"], "replayed": row["replayed"]}
            periods[row["period"]].update(counts)
    return periods


def has_traffic(events: SiteEvents) -> bool:
    return bool(events.query("traffic", SCAN, table=_ROLLUPS[DAY_S], first_period=0))


def shared_devices(events: SiteEvents, start_ms: int) -> list[Sharer]:
    return _sharers(events, start_ms, Sql("visitor_id"), Sql("linked_id"))


def shared_accounts(events: SiteEvents, start_ms: int) -> list[Sharer]:
    return _sharers(events, start_ms, Sql("linked_id"), Sql("visitor_id"))


def _sharers(events: SiteEvents, start_ms: int, subject: Sql, counted: Sql) -> list[Sharer]:
    rows = events.query("sharing", SCAN, start=start_ms, subject=subject, counted=counted, limit=MAX_SHARERS)
    return [Sharer(**row) for row in rows]


def decision_counts(events: SiteEvents, start_ms: int) -> Counter[str]:
    return Counter({row["name"]: row["total"] for row in events.query("decisions/outcomes", SCAN, start=start_ms)})


def waiting_reviews(events: SiteEvents) -> int:
    return sum(row["total"] for row in events.query("decisions/waiting", SCAN))


def rule_counts(events: SiteEvents, start_ms: int) -> dict[str, Counter[str]]:
    """By a rule's ID or another reason's code: how often it was among the `reasons`, in `shadow`, or `failed`."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in events.query("decisions/matches", SCAN, start=start_ms):
        counts[row["code"]][row["role"]] = row["total"]
    return counts
