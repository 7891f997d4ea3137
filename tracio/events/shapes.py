"""An event as backends see it. These classes both encode it and describe it in the OpenAPI document."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from tracio._core.events.table import ForRules


class Shape(msgspec.Struct, omit_defaults=True, kw_only=True):
    pass


class Confidence(Shape):
    score: float


class Identification(Shape):
    visitor_id: str
    visitor_found: bool
    confidence: Confidence
    first_seen_at: int | None = None
    last_seen_at: int | None = None


class BrowserDetails(Shape):
    browser_name: str
    browser_major_version: str
    browser_full_version: str
    os: str
    os_version: str
    device: str


class Windows(Shape):
    five_minutes: int = msgspec.field(name="5_minutes")
    one_hour: int = msgspec.field(name="1_hour")
    one_day: int = msgspec.field(name="24_hours")


class Velocity(Shape):
    events: Windows | None = None
    distinct_ip: Windows | None = None
    distinct_linked_id: Windows | None = None
    distinct_country: Windows | None = None
    ip_events: Windows | None = None
    distinct_ip_by_linked_id: Windows | None = None
    distinct_visitor_id_by_linked_id: Windows | None = None


class BotInfo(Shape):
    category: str
    provider: str
    name: str
    identity: str
    confidence: str


class TamperingDetails(Shape):
    anomaly_score: Annotated[float, Meta(description="1 with tampering, 0.25 with one oddity, else 0; no probability")]
    anti_detect_browser: bool | None = None


class VpnMethods(Shape):
    timezone_mismatch: bool | None = None
    public_vpn: bool | None = None
    relay: bool | None = None


class Geolocation(Shape):
    country_code: str | None = None
    country_name: str | None = None
    city_name: str | None = None
    timezone: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    accuracy_radius: Annotated[int, Meta(description="kilometres")] | None = None


class AddressInfo(Shape):
    address: str
    geolocation: Geolocation | None = None
    asn: str | None = None
    asn_name: str | None = None
    datacenter_result: bool | None = None


class IpInfo(Shape):
    v4: AddressInfo | None = None
    v6: AddressInfo | None = None


class IpBlocklist(Shape):
    tor_node: bool


class Finding(Shape):
    code: str
    points: int
    message: str


Outcome = Literal["allow", "review", "block"]
LabelName = Literal["fraud", "legitimate"]


class Reason(Shape):
    code: str
    message: str


class Decision(Shape):
    """What a backend was told."""

    decision: Outcome
    reasons: list[Reason]
    shadow: list[Reason]
    first_use: bool
    confirmed: Annotated[bool, Meta(description="whether it paired the visitor and the account")]
    decided_at: int
    action: str | None = None
    linked_id: str | None = None
    failed: list[Reason] = []
    degraded: bool = False


class Review(Shape):
    """What an analyst or a backend made of an event or a decision."""

    verdict: LabelName
    author: str
    note: str
    reviewed_at: int


class RecordedDecision(Decision, kw_only=True):
    event_id: str | None
    visitor_id: str | None
    trusted: bool
    decision_id: Annotated[str, Meta(description="if it has no event")] | None = None
    inputs: Annotated[dict[str, Any], Meta(description="what the rules were given")] | None = None
    review: Annotated[Review, Meta(description="in an export, if it has no event")] | None = None


class RuleAction(Shape):
    ruleset_id: str
    type: Literal["allow", "block"]
    rule_id: str | None = None
    rule_expression: str | None = None


class Relation(Shape):
    visitor_id: str
    reason: Annotated[str, Meta(description="twin, same_machine, copied_token or candidate")]


class Reasons(ForRules, kw_only=True):
    """Why the event got its visitor ID and its score, and whose word its fields are. Fingerprint has none of it."""

    crowd: bool
    agreed: list[str]
    changed: list[str]
    weights: dict[str, float]
    signals: dict[str, str | int]
    probes: Annotated[dict[str, bool], Meta(description="the browser's own word")] | None = None
    linked_id_source: Annotated[str, Meta(description="`backend`, or `browser`, which can be forged")] | None = None
    tags_source: str | None = None
    risk: Annotated[list[Finding], Meta(description="their points add up to suspect_score")] | None = None
    related: Annotated[list[Relation], Meta(description="visitors that may be the same machine or person")] | None = (
        None
    )
    decision: Decision | None = None
    refusal: Annotated[Decision, Meta(description="the latest block for being replayed, used or expired")] | None = None
    review: Review | None = None
    decisions: Annotated[list[RecordedDecision], Meta(description="all of them, in an export")] | None = None


class Risk(Shape, kw_only=True):
    """What was not measured is absent."""

    suspect_score: int | None = None
    bot: Literal["bad", "good", "not_detected"] | None = None
    bot_type: str | None = None
    bot_info: BotInfo | None = None
    tampering: bool | None = None
    tampering_details: TamperingDetails | None = None
    virtual_machine: bool | None = None
    incognito: bool | None = None
    privacy_settings: bool | None = None
    developer_tools: bool | None = None
    high_activity_device: bool | None = None
    vpn: bool | None = None
    vpn_methods: VpnMethods | None = None
    ip_info: IpInfo | None = None
    ip_blocklist: IpBlocklist | None = None


class Event(Risk):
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
    rule_action: RuleAction | None = None
