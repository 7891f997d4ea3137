"""One subject's visit to a page that asks the agent, and the events that it leaves."""

import json
import queue
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

from perf.browsers_kit.pages import Pages
from perf.risk_kit.subjects import KIT, Session, Subject, opened
from tests.harness.processes import eventually
from tests.harness.server import Site, Tracio
from tracio import ApiError
from tracio.signals import PROBES, Asked

REPORT_TIMEOUT_S = 120


class Outcome(NamedTuple):
    events: list[dict[str, Any]]  # one for each site
    botd: bool | None
    typed: list[str]  # what the form's fields held


def codes(event: dict[str, Any]) -> list[str]:
    return [finding["code"] for finding in event["tracio"]["risk"]]


def signs(event: dict[str, Any]) -> list[str]:
    answers = event["tracio"]["probes"]
    return [probe.name for probe in PROBES if probe.asked is Asked.WATCHING and answers.get(probe.name)]


class Trial(NamedTuple):
    server: Tracio
    sites: Sequence[Site]
    pages: Pages
    session: Session

    def report(self) -> Any:
        """The next thing that the page posts."""
        try:
            report = json.loads(self.pages.reports.get(timeout=REPORT_TIMEOUT_S))
        except queue.Empty:
            raise RuntimeError(f"the page did not report:\n{self.session.log.read_text()[-2000:]}") from None
        if "error" in report:
            raise RuntimeError(f"the page failed: {report['error']}")
        return report

    def outcome(self) -> Outcome:
        report = self.report()
        visits = zip(self.sites, report["events"], strict=True)
        events = [eventually(partial(self.server.event, *visit), tolerate=ApiError) for visit in visits]
        return Outcome(events, report.get("botd"), report["typed"])


@contextmanager
def trial(subject: Subject, server: Tracio, sites: Sequence[Site], botd: str = "", **query: int) -> Iterator[Trial]:
    """`botd` is BotD's script, and `query` is for page.js."""
    pairs = [*query.items(), *(("key", site.public_key) for site in sites), *([("botd", 1)] if botd else [])]
    with Pages() as pages:
        pages.add_file("/botd.js", botd, "text/javascript")
        pages.add_file("/page.js", (KIT / "page.js").read_text(), "text/javascript")
        html = (KIT / "form.html").read_text().replace("{server}", server.url)
        with opened(subject, f"{pages.add_file('/form.html', html, 'text/html')}?{urlencode(pairs)}") as session:
            yield Trial(server, sites, pages, session)


def run_trial(subject: Subject, server: Tracio, sites: Sequence[Site], botd: str = "", **query: int) -> Outcome:
    with trial(subject, server, sites, botd, **query) as started:
        return started.outcome()
