"""Events a page at a time, in both directions, or all of them as a file."""

from dataclasses import replace
from typing import Any, NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from tracio.events.query.filters import Filters
from tracio.events.query.lookup import read_events
from tracio.events.query.scope import SiteEvents
from tracio.events.query.search import find_events
from tracio.events.shapes import Event
from tracio.privacy.export import EXPORT_PAGE, event_pages, subject_pages
from tracio.processes.admin.dashboard.downloads import Columns, download, fields
from tracio.processes.admin.dashboard.forms import asked
from tracio.processes.admin.inputs import Export, bad
from tracio.processes.admin.present import present
from tracio.processes.admin.state import admin_of

PAGE_EVENTS = 30


class Listing(NamedTuple):
    events: list[Event]  # newest first
    older: str | None  # the events from which the next pages go on
    newer: str | None


async def listing_of(request: Request, events: SiteEvents, filters: Filters) -> Listing:
    is_upward = "after" in request.query_params
    name = "after" if is_upward else "before"
    edge = events.parse(request.query_params.get(name, ""))
    if edge is None and name in request.query_params:
        raise bad(name, "is not an event of this site")

    def run() -> Listing:
        keys = find_events(events, filters, PAGE_EVENTS + 1, is_upward, edge)
        shown, has_more = keys[:PAGE_EVENTS], len(keys) > PAGE_EVENTS
        found = present(events, read_events(events, shown[::-1] if is_upward else shown), with_velocity=False)
        further = events.ids.format(*shown[-1]) if has_more else None
        back = events.ids.format(*shown[0]) if edge and shown else None
        return Listing(found, back, further) if is_upward else Listing(found, further, back)

    return await admin_of(request).scans.run(run)


async def download_events(request: Request, events: SiteEvents, filters: Filters) -> Response:
    """An account alone gets what the API's export would give. Any other search gets all that it finds."""
    if replace(filters, with_attempts=False) == (alone := Filters(linked_id=filters.linked_id)):
        rows = subject_pages(events, alone, asked(request, Export).attempted, oldest_first=False)
    else:
        rows = event_pages(events, lambda after: find_events(events, filters, EXPORT_PAGE, after=after))
    pages = (present(events, some, with_velocity=False) for some in rows)
    named = [(kind, name) for kind, name in (("visitor", filters.visitor_id), ("account", filters.linked_id)) if name]
    return await download(request, "events", pages, _COLUMNS, named)


def _country(event: Event) -> Any:
    network = event.ip_info and (event.ip_info.v4 or event.ip_info.v6)
    return network and network.geolocation and network.geolocation.country_code


def _account(event: Event) -> tuple[str | None, str | None]:
    """With its source. The backend's word comes before the browser's."""
    decided = event.tracio.decision or event.tracio.refusal
    if decided and decided.linked_id and event.tracio.linked_id_source != "backend":
        return decided.linked_id, "attempt"
    return event.linked_id, event.tracio.linked_id_source


_COLUMNS: Columns = {
    "time": lambda event: event.timestamp,
    "visitor_id": lambda event: event.identification.visitor_id,
    **fields("event_id", "linked_id"),
    "linked_id_source": lambda event: event.tracio.linked_id_source,
    "match": lambda event: event.tracio.match,
    "decision": lambda event: (decided := event.tracio.decision or event.tracio.refusal) and decided.decision,
    "verdict": lambda event: event.tracio.review and event.tracio.review.verdict,
    **fields("suspect_score"),
    "findings": lambda event: [finding.code for finding in event.tracio.risk or ()],
    "country": _country,
    **fields("ip_address", "url", "user_agent"),
    "account": lambda event: _account(event)[0],
    "account_source": lambda event: _account(event)[1],
}
