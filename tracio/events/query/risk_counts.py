"""A site's findings and countries, from their rollup."""

from collections import Counter
from typing import NamedTuple

from tracio._core.risk.table import FINDINGS
from tracio.events.query.scope import SCAN, SiteEvents

MIN_EVENTS = 30  # for a share to say anything
WIDESPREAD_REMEDY = (
    "unless the site is under attack, the cause is on its own pages or in its proxy: open a few of these events, and "
    "see docs/risk.md. Meanwhile keep rules from acting on the finding"
)
_EVERY_EVENT = 255  # in the place of a finding


class RiskCounts(NamedTuple):
    findings: Counter[str]
    countries: Counter[str]
    events: int

    @property
    def widespread(self) -> list[tuple[str, float]]:
        """The findings that most events have, with their shares."""
        shares = [(code, count / self.events) for code, count in self.findings.most_common()]
        return [(code, share) for code, share in shares if share > 0.5] if self.events >= MIN_EVENTS else []


def risk_counts(events: SiteEvents, start_s: int) -> RiskCounts:
    findings, countries = Counter[str](), Counter[str]()
    for row in events.query("risk_counts", SCAN, first_period=start_s, every_event=_EVERY_EVENT):
        if row["finding"] == _EVERY_EVENT:
            countries[row["country"]] = row["total"]
        else:
            findings[FINDINGS[row["finding"]].code] = row["total"]
    total = countries.total()
    del countries[""]
    return RiskCounts(findings, countries, total)
