"""The rules' page: what each has matched, and an editor that tries a change before it can be saved."""

import asyncio
import hashlib
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response

from tracio._core.base.errors import Refusal
from tracio.base.errors import OperatorError
from tracio.control.document import Control
from tracio.decisions import labels
from tracio.decisions.backtest import Report, backtest, look_back_ms
from tracio.decisions.history import Search, find_decisions
from tracio.decisions.rules.changes import subjects_of_change
from tracio.decisions.rules.ruleset import InvalidRules, RuleSet
from tracio.decisions.rules.stored import starter_text, store
from tracio.events.query import reports
from tracio.events.query.scope import SiteEvents
from tracio.processes.admin.arrival import caught_up
from tracio.processes.admin.audit_log import rules_at
from tracio.processes.admin.dashboard.actions import done
from tracio.processes.admin.dashboard.forms import asked, note_of
from tracio.processes.admin.dashboard.pages import page
from tracio.processes.admin.dashboard.periods import PERIODS, period_of
from tracio.processes.admin.state import admin_of, record

TRIED_DECISIONS = 2_000  # the latest; `tracio rules test` takes them all
COUNTED_DECISIONS = 10_000  # before those, for their counters


class _Start(msgspec.Struct):
    before: Annotated[int, Meta(ge=0, le=2**62)] | None = None  # the time of a change, for the rules that it replaced


async def show(request: Request, events: SiteEvents) -> Response:
    admin, text = admin_of(request), events.site.rules
    draft = starter_text() if "starter" in request.query_params else text
    if (before := asked(request, _Start).before) is not None:
        await caught_up(admin)
        draft = await admin.scans.run(rules_at, events, before)
    return await _page(request, events, draft, _digest(text), earlier_at=before)


async def edit(request: Request, events: SiteEvents) -> Response:
    """Saves a text only if it has been tried, and the rules have not changed since its editor loaded them."""
    admin, form, site = admin_of(request), request.state.form, events.site
    text, base = form.get("text", "").replace("\r\n", "\n"), form.get("base", "")
    is_tried = form.get("tried") == _digest(text)
    if "keep" in form and not is_tried:  # a period's tab
        return await _page(request, events, text, base)

    def save(control: Control) -> str:
        if (current := control.site(site.name).rules) != text and _digest(current) != base:
            raise InvalidRules("someone has changed the rules meanwhile; copy your text, and reload the page")
        return store(control, site.name, text)

    try:
        rules = await admin.scans.run(RuleSet.parse, text)
        if "save" in form and is_tried:
            note = note_of(form)
            if (earlier := await admin.redis.run(admin.registry.edit, save)) != text:  # or it was a double click
                record(request, "set rules", subjects_of_change(earlier, text), note)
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
    counts, labelled = await asyncio.gather(
        admin.scans.run(reports.rule_counts, events, period.start_ms),
        admin.scans.run(labels.of_matches, events, period.start_ms),
    )
    rules = (await admin.scans.run(RuleSet.parse, events.site.rules, is_new=False)).rules
    shown = {"rules": rules, "counts": counts, "text": text, "base": base, "problem": "", "trial": None}
    shown |= {"earlier_at": None, **outcome}
    return await page(request, "rules", status, periods=PERIODS, period=period, labelled=labelled, **shown)


def _tried(events: SiteEvents, rules: RuleSet) -> tuple[Report, bool]:
    """Also returns whether the counters lack some earlier decisions."""
    rows = labels.Labels(events).put_on(find_decisions(events, Search(), TRIED_DECISIONS))
    start_ms, earlier, in_force = 0, [], RuleSet.parse(events.site.rules, is_new=False)
    window_ms = max(look_back_ms(each, events.site) for each in (rules, in_force))
    if len(rows) == TRIED_DECISIONS and window_ms:
        start_ms = rows[-1].decided_us // 1000
        earlier = find_decisions(events, Search(start_ms - window_ms), COUNTED_DECISIONS, rows[-1].position)
    report = backtest(rules, reversed(rows + earlier), events.site, start_ms, in_force)
    return report, len(earlier) == COUNTED_DECISIONS


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
