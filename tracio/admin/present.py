"""Stored events in the shape of the server API."""

from collections.abc import Sequence
from functools import lru_cache

import msgspec
import ua_parser

from tracio.admin.office import Office
from tracio.admin.shapes import BrowserDetails, Confidence, Event, Identification, Reasons, Velocity, Windows
from tracio.events.query.reasons import probe_answers, signal_names, term_weights
from tracio.events.query.scope import SiteEvents
from tracio.events.query.stored import Stored
from tracio.events.query.velocity import Counts, TooBusy, velocities

MAX_PARSED_CHARACTERS = 512  # the parser's regular expressions are slow on long text
FIRST_WINDOWS_11_HINT = 13
_ONE_LINE = str.maketrans("\r\n", "  ")  # in JSON these are only ever white space, but an export is JSON Lines
_STORED_SIGNALS = ("screen_width", "screen_height", "gpu_renderer", "timezone", "model", "os_version")


def present(events: SiteEvents, page: Sequence[Stored], with_velocity: bool = True) -> list[Event]:
    counts: list[Counts] = velocities(events, page) if with_velocity else [{} for _ in page]
    return [_event(events, row, counted) for row, counted in zip(page, counts, strict=True)]


async def present_one(office: Office, events: SiteEvents, row: Stored) -> Event:
    """A very busy visitor, address or linked ID is counted in a lane of its own, where it holds up only its like."""
    try:
        return await office.lookups.run(lambda: _event(events, row, *velocities(events, [row], quickly=True)))
    except TooBusy:
        return (await office.counts.run(present, events, [row]))[0]


def _event(events: SiteEvents, row: Stored, counts: Counts) -> Event:
    browser = browser_details(row.user_agent, row.os_version, row.model) if row.user_agent else None
    candidate = Identification(row.candidate_id, True, Confidence(round(row.candidate_confidence, 4)))
    return Event(
        event_id=events.ids.format(*row.key),
        timestamp=row.timestamp,
        replayed=bool(row.replayed),
        identification=Identification(
            visitor_id=row.visitor_id,
            visitor_found=row.match != "new",
            confidence=Confidence(round(row.confidence, 4)),
            first_seen_at=row.first_seen_at or None,
            last_seen_at=row.last_seen_at or None,
        ),
        tags=msgspec.Raw(row.tags.translate(_ONE_LINE) or "{}"),
        ip_address=row.ip_address,
        tracio=_reasons(row),
        linked_id=row.linked_id or None,
        suspect=row.updates["suspect"] == "true" if "suspect" in row.updates else None,
        url=row.url or None,
        user_agent=row.user_agent or None,
        browser_details=browser,
        os=browser.os if browser else None,
        os_version=browser.os_version if browser else None,
        device=browser.device if browser else None,
        supplementary_id_high_recall=candidate if row.candidate_id else None,
        velocity=Velocity(**{measure: Windows(*each) for measure, each in counts.items()}) if counts else None,
    )


def _reasons(row: Stored) -> Reasons:
    def source(field: str, value: str) -> str | None:
        return ("backend" if field in row.updates else "browser") if value else None

    return Reasons(
        match=row.match,
        joined=row.joined,
        degraded=bool(row.degraded),
        crowd=bool(row.crowd),
        agreed=signal_names(row.agreed),
        changed=signal_names(row.changed),
        weights=term_weights(bytes.fromhex(row.reasons_hex)),
        signals={name: value for name in _STORED_SIGNALS if (value := getattr(row, name))},
        probes=probe_answers(row.probe_numbers, row.probe_values) or None,
        linked_id_source=source("linked_id", row.linked_id),
        tags_source=source("tags", row.tags),
    )


@lru_cache(maxsize=4096)
def browser_details(user_agent: str, hinted_version: str, hinted_model: str) -> BrowserDetails:
    """Chromium freezes the system's version and the model in its user agent, so client hints come first."""
    parsed = _parse(user_agent[:MAX_PARSED_CHARACTERS])
    browser, system, family = parsed.user_agent, parsed.os, parsed.device.family
    version = _dotted(system.major, system.minor, system.patch)
    if system.family in ("Android", "Mac OS X", "Chrome OS"):
        version = hinted_version or version
    elif system.family == "Windows" and (major := hinted_version.partition(".")[0]).isdecimal():
        version = "11" if int(major) >= FIRST_WINDOWS_11_HINT else version
    return BrowserDetails(
        browser_name=browser.family,
        browser_major_version=browser.major or "",
        browser_full_version=_dotted(browser.major, browser.minor, browser.patch),
        os=system.family,
        os_version=version,
        device=hinted_model or ("Other" if family == "K" else family),  # "K" is Android's frozen model
    )


@lru_cache(maxsize=4096)
def _parse(user_agent: str) -> ua_parser.DefaultedResult:
    return ua_parser.parse(user_agent).with_defaults()


def _dotted(*parts: str | None) -> str:
    return ".".join(filter(None, parts))
