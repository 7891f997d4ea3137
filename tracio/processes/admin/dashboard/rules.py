"""The rules' page: what each has matched, and an editor that tries a change before it can be saved."""

import hashlib
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from tracio._core.base.errors import Refusal
from tracio.base.errors import OperatorError
from tracio.control.document import Control
from tracio.decisions import labels
from tracio.decisions.backtest import Report, backtest, look_back_ms
from tracio.decisions.history import Search, find_decisions
from tracio.decisions.rules.ruleset import InvalidRules, RuleSet
from tracio.decisions.rules.stored import starter_text, store
from tracio.events.query import reports
from tracio.events.query.scope import SiteEvents
from tracio.processes.admin.arrival import caught_up
from tracio.processes.admin.dashboard.actions import done
from tracio.processes.admin.dashboard.forms import note_of
from tracio.processes.admin.dashboard.pages import page
from tracio.processes.admin.dashboard.periods import PERIODS, period_of
from tracio.processes.admin.state import admin_of, record

TRIED_DECISIONS = 2_000  # the latest; `tracio rules test` takes them all
COUNTED_DECISIONS = 10_000  # before those, for their counters


async def show(request: Request, events: SiteEvents) -> Response:
    text = events.site.rules
    draft = starter_text() if "starter" in request.query_params else text
    return await _page(request, events, draft, _digest(text))


async def edit(request: Request, events: SiteEvents) -> Response:
    """Saves a text only if it has been tried, and the rules have not changed since its editor loaded them."""
    admin, form, site = admin_of(request), request.state.form, events.site
    text, base = form.get("text", "").replace("\r\n", "\n"), form.get("base", "")

    def save(control: Control) -> None:
        if _digest(control.site(site.name).rules) != base:
            raise InvalidRules("someone has changed the rules meanwhile; copy your text, and reload the page")
        store(control, site.name, text)

    try:
        rules = await admin.scans.run(RuleSet.parse, text)
        if "save" in form and form.get("tried") == _digest(text):
            note = note_of(form)
            await admin.redis.run(admin.registry.edit, save)
            record(request, "set rules", [("rule", rule.id) for rule in rules.rules], note)
            return done(request, "rules")
    except (OperatorError, Refusal) as error:
        return await _page(request, events, text, base, 400, problem=str(error))
    await caught_up(admin)
    report, are_counts_cut = await admin.scans.run(_tried, events, rules)
    trial = {"report": report, "rules": rules, "digest": _digest(text), "is_cut": report.decisions >= TRIED_DECISIONS}
    trial["are_counts_cut"] = are_counts_cut
    return await _page(request, events, text, base, trial=trial)


async def _page(
    request: Request, events: SiteEvents, text: str, base: str, status: int = 200, **outcome: Any
) -> Response:
    admin, period = admin_of(request), period_of(request)
    await caught_up(admin)
    counts = await admin.scans.run(reports.rule_counts, events, period.start_ms)
    labelled = await admin.scans.run(labels.of_matches, events, period.start_ms)
    rules = (await admin.scans.run(RuleSet.parse, events.site.rules, is_new=False)).rules
    shown = {"rules": rules, "counts": counts, "text": text, "base": base, "problem": "", "trial": None} | outcome
    return await page(request, "rules", status, periods=PERIODS, period=period, labelled=labelled, **shown)


def _tried(events: SiteEvents, rules: RuleSet) -> tuple[Report, bool]:
    """Also returns whether the counters lack some earlier decisions."""
    rows = labels.Labels(events).put_on(find_decisions(events, Search(), TRIED_DECISIONS))
    start_ms, earlier = 0, []
    if len(rows) == TRIED_DECISIONS and (window_ms := look_back_ms(rules, events.site)):
        start_ms = rows[-1].decided_us // 1000
        earlier = find_decisions(events, Search(start_ms - window_ms), COUNTED_DECISIONS, rows[-1].position)
    return backtest(rules, reversed(rows + earlier), events.site, start_ms), len(earlier) == COUNTED_DECISIONS


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
