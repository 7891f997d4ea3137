"""A site's findings and countries, from their rollup."""

from collections import Counter
from typing import NamedTuple

from tracio._core.risk.table import FINDINGS
from tracio.events.query.scope import SCAN, SiteEvents

_EVERY_EVENT = 255  # in the place of a finding


class RiskCounts(NamedTuple):
    findings: Counter[str]
    countries: Counter[str]


def risk_counts(events: SiteEvents, start_s: int) -> RiskCounts:
    counts = RiskCounts(Counter(), Counter())
    for row in events.query("risk_counts", SCAN, first_period=start_s, every_event=_EVERY_EVENT):
        if row["country"]:
            counts.countries[row["country"]] = row["total"]
        elif (position := row["finding"]) != _EVERY_EVENT:
            counts.findings[FINDINGS[position].code] = row["total"]
    return counts
