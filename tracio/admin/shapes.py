"""The server API's answers. These classes both encode them and describe them in the OpenAPI document."""

from typing import Annotated

import msgspec
from msgspec import Meta


class _Shape(msgspec.Struct, omit_defaults=True, kw_only=True):
    pass


class Confidence(_Shape):
    score: float


class Identification(_Shape):
    visitor_id: str
    visitor_found: bool
    confidence: Confidence
    first_seen_at: int | None = None
    last_seen_at: int | None = None


class BrowserDetails(_Shape):
    browser_name: str
    browser_major_version: str
    browser_full_version: str
    os: str
    os_version: str
    device: str


class Windows(_Shape):
    five_minutes: int = msgspec.field(name="5_minutes")
    one_hour: int = msgspec.field(name="1_hour")
    one_day: int = msgspec.field(name="24_hours")


class Velocity(_Shape):
    events: Windows | None = None
    distinct_ip: Windows | None = None
    distinct_linked_id: Windows | None = None
    ip_events: Windows | None = None
    distinct_ip_by_linked_id: Windows | None = None
    distinct_visitor_id_by_linked_id: Windows | None = None


class Reasons(_Shape):
    """Why the event got its visitor ID, and whose word its fields are. Fingerprint's API has no such object."""

    match: str
    joined: Annotated[str, Meta(description="the match by which this browser's token first joined the visitor")]
    degraded: bool
    crowd: bool
    agreed: list[str]
    changed: list[str]
    weights: dict[str, float]
    signals: dict[str, str | int]
    probes: Annotated[dict[str, bool], Meta(description="the browser's own word")] | None = None
    linked_id_source: Annotated[str, Meta(description="`backend`, or `browser`, which can be forged")] | None = None
    tags_source: str | None = None


class Event(_Shape):
    event_id: str
    timestamp: int
    replayed: bool
    identification: Identification
    # The stored text itself: no encoder takes the lone surrogates that it may spell.
    tags: Annotated[msgspec.Raw, Meta(extra_json_schema={"type": "object"})]
    ip_address: str
    tracio: Reasons
    linked_id: str | None = None
    suspect: bool | None = None
    url: str | None = None
    user_agent: str | None = None
    browser_details: BrowserDetails | None = None
    os: str | None = None
    os_version: str | None = None
    device: str | None = None
    supplementary_id_high_recall: Identification | None = None
    velocity: Velocity | None = None


class EventSearch(_Shape):
    events: list[Event]
    pagination_key: str | None = None
    total_hits: int | None = None


class Erased(_Shape):
    visitor_ids: list[str]


class Error(_Shape):
    code: str
    message: str


class ErrorResponse(_Shape):
    error: Error
