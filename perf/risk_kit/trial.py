"""One subject's visit to a page that asks the agent, and the events that it leaves."""

import json
import queue
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

from perf.browsers_kit.pages import Pages
from perf.risk_kit.subjects import KIT, Subject, opened
from tests.harness.processes import eventually
from tests.harness.server import Site, Tracio
from tracio import ApiError

REPORT_TIMEOUT_S = 120


class Outcome(NamedTuple):
    events: list[dict[str, Any]]  # one for each site
    botd: bool | None


def codes(event: dict[str, Any]) -> list[str]:
    return [finding["code"] for finding in event["tracio"]["risk"]]


def is_caught(event: dict[str, Any]) -> bool:
    return event.get("bot") == "bad" or event.get("tampering") is True


def run_trial(subject: Subject, server: Tracio, sites: Sequence[Site], botd: str = "", wait_ms: int = 0) -> Outcome:
    """`botd` is BotD's script. The page waits `wait_ms` before it asks."""
    query = [("wait_ms", wait_ms), *(("key", site.public_key) for site in sites), *([("botd", 1)] if botd else [])]
    with Pages() as pages:
        pages.add_file("/botd.js", botd, "text/javascript")
        pages.add_file("/page.js", (KIT / "page.js").read_text(), "text/javascript")
        url = pages.add_page(f"{server.url}/v1/agent.js", '<script type="module" src="/page.js"></script>')
        with opened(subject, f"{url}?{urlencode(query)}") as log:
            try:
                report = json.loads(pages.reports.get(timeout=REPORT_TIMEOUT_S))
            except queue.Empty:
                raise RuntimeError(f"the page did not report:\n{log.read_text()[-2000:]}") from None
    if "error" in report:
        raise RuntimeError(f"the page failed: {report['error']}")
    visits = zip(sites, report["events"], strict=True)
    events = [eventually(partial(server.event, site, event_id), tolerate=ApiError) for site, event_id in visits]
    return Outcome(events, report.get("botd"))
