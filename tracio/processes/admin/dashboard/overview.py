"""The first page: traffic, decisions, findings, countries and accuracy."""

import asyncio
from collections import Counter
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from tracio._core.events.table import MATCHES
from tracio.events.query import reports
from tracio.events.query.risk_counts import risk_counts
from tracio.events.query.scope import SiteEvents
from tracio.identity.estimate import counts_of, estimate
from tracio.processes.admin.dashboard.host import address_credits, install
from tracio.processes.admin.dashboard.pages import page
from tracio.processes.admin.dashboard.periods import PERIODS, period_of
from tracio.processes.admin.state import admin_of


async def overview(request: Request, events: SiteEvents) -> Response:
    admin, period = admin_of(request), period_of(request)
    traffic = await admin.scans.run(reports.traffic, events, period.step_s, period.steps)
    totals = sum(traffic.values(), Counter[str]())
    if not totals and not await admin.scans.run(reports.has_traffic, events):
        return await install(request, events)
    heights = {start: sum(counts[match] for match in MATCHES) for start, counts in traffic.items()}
    risk, decisions, waiting = await asyncio.gather(
        admin.scans.run(risk_counts, events, min(traffic)),
        admin.scans.run(reports.decision_counts, events, min(traffic) * 1000),
        admin.scans.run(reports.waiting_reviews, events),
    )
    shown: dict[str, Any] = {"traffic": traffic, "heights": heights, "totals": totals, "risk": risk, "waiting": waiting}
    shown |= {"decisions": decisions, "accuracy": estimate(counts_of(admin.shared.tallies, events.site.id))}
    return await page(request, "overview", periods=PERIODS, period=period, credits=address_credits(request), **shown)
