"""The whole event."""

from typing import Any

import msgspec

from tracio._core.events.event_id import EventIds
from tracio._core.events.table import for_rules
from tracio.events.present.browser import browser_details
from tracio.events.present.risk import findings_of, risk_fields
from tracio.events.query.reasons import probe_answers, signal_names, term_weights
from tracio.events.query.stored import Stored
from tracio.events.query.velocity import Counts
from tracio.events.shapes import (
    Confidence,
    Decision,
    Event,
    Identification,
    Reasons,
    Relation,
    Review,
    Velocity,
    Windows,
)

_ONE_LINE = str.maketrans("\r\n", "  ")  # in JSON these are only ever white space, but an export is JSON Lines
_STORED_SIGNALS = ("screen_width", "screen_height", "gpu_renderer", "timezone", "model", "os_version")


def event_of(ids: EventIds, row: Stored, counts: Counts | None = None) -> Event:
    candidate = Identification(row.candidate_id, True, Confidence(round(row.candidate_confidence, 4)))
    return Event(
        event_id=ids.format(*row.key),
        timestamp=row.timestamp,
        replayed=row.replayed,
        identification=identification_of(row),
        tags=msgspec.Raw(row.tags.translate(_ONE_LINE) or "{}"),
        ip_address=row.ip_address,
        tracio=_reasons(row),
        linked_id=row.linked_id or None,
        suspect=row.updates["suspect"] == "true" if "suspect" in row.updates else None,
        url=row.url or None,
        user_agent=row.user_agent or None,
        supplementary_id_high_recall=candidate if row.candidate_id else None,
        velocity=_velocity(counts) if counts else None,
        **browser_members(row.user_agent, row.os_version, row.model),
        **risk_fields(row),
    )


def browser_members(user_agent: str, os_version: str, model: str) -> dict[str, Any]:
    if not user_agent:
        return {}
    browser = browser_details(user_agent, os_version, model)
    return {"browser_details": browser, "os": browser.os, "os_version": browser.os_version, "device": browser.device}


def relations_of(related: list[str]) -> list[Relation]:
    return [Relation(*each.split(":", 1)) for each in related]


def identification_of(row: Stored) -> Identification:
    return Identification(
        visitor_id=row.visitor_id,
        visitor_found=row.match != "new",
        confidence=Confidence(round(row.confidence, 4)),
        first_seen_at=row.first_seen_at or None,
        last_seen_at=row.last_seen_at or None,
    )


def _velocity(counts: Counts) -> Velocity:
    velocity = Velocity(**{measure: Windows(*each) for measure, each in counts.items()})
    if velocity.distinct_country and not velocity.distinct_country.one_day:  # no country was known
        velocity.distinct_country = None
    return velocity


def _reasons(row: Stored) -> Reasons:
    def source(field: str, value: str) -> str | None:
        return ("backend" if field in row.updates else "browser") if value else None

    def decision(field: str) -> Decision | None:
        return msgspec.json.decode(row.updates[field], type=Decision) if field in row.updates else None

    return Reasons(
        **for_rules(row),
        crowd=row.crowd,
        agreed=signal_names(row.agreed),
        changed=signal_names(row.changed),
        weights=term_weights(row.reasons),
        signals={name: value for name in _STORED_SIGNALS if (value := getattr(row, name))},
        related=relations_of(row.related) if row.measured else None,  # 0.1.0 found none
        probes=probe_answers(row.probe_numbers, row.probe_values) or None,
        linked_id_source=source("linked_id", row.linked_id),
        tags_source=source("tags", row.tags),
        risk=findings_of(row),
        decision=decision("decision"),
        refusal=decision("refusal"),
        review=msgspec.json.decode(row.updates["review"], type=Review) if "review" in row.updates else None,
    )
