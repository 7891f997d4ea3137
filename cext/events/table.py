"""An event's fields. The Result, the row, the SELECT, the verdict and what rules see all follow from this table.

A field's class says how far it goes. Each class also has the fields of the one before it.
A new field needs a default, for the events that are already stored, and a migration.
"""

from typing import Annotated, Any, NamedTuple, get_args, get_origin

import msgspec
from msgspec import Meta

MATCHES = ("new", "token", "hardware", "software")  # the names of Match, from 1

# A type in Python and in ClickHouse. result_template.pxd has a C type of the same name.
Bool = Annotated[bool, "UInt8"]
UInt8 = Annotated[int, "UInt8"]
UInt16 = Annotated[int, "UInt16"]
UInt32 = Annotated[int, "UInt32"]
UInt64 = Annotated[int, "UInt64"]
Int32 = Annotated[int, "Int32"]
Float32 = Annotated[float, "Float32"]
Time = Annotated[int, "UInt64"]  # milliseconds
Text = Annotated[str, "String"]
Binary = Annotated[bytes, "String"]
VisitorId = Annotated[str, "FixedString(20)"]
MatchName = Annotated[str, "Enum8({})".format(", ".join(f"'{name}' = {n}" for n, name in enumerate(MATCHES, 1)))]
Array = list


class ForRules(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Rules and backends see these in the event's `tracio` object. One that has its default is absent there."""

    match: MatchName
    joined: Annotated[MatchName, Meta(description="the match by which this browser's token first joined the visitor")]
    degraded: Bool
    split: Annotated[Bool, Meta(description="this browser has just left a visitor that it shared")] = False
    hardware: Annotated[Text, Meta(description="a keyed hash of the hardware signals")] = ""
    tls: Annotated[Text, Meta(description="the handshake's JA4, or the count and hash of its ciphers")] = ""


class InVerdict(ForRules, kw_only=True):
    """A decision has these without ClickHouse."""

    confidence: Float32 = 0.0
    first_seen_at: Time = 0
    last_seen_at: Time = 0  # the visit before this one; 0 if unknown
    lineage: UInt64 = 0  # the ID of the browser's storage
    replayed: Bool = False
    measured: UInt32 = 0  # a bit per Flag: whether it is known
    flags: UInt32 = 0  # and whether it is true
    suspect_score: UInt16 = 0
    findings: Array[UInt8] = []  # their positions in their table
    finding_points: Array[UInt16] = []
    country_code: Text = ""
    asn: UInt32 = 0
    bot_name: Text = ""  # of a bot that says who it is
    bot_provider: Text = ""
    bot_category: Text = ""
    bot_identity: Text = ""


class Row(InVerdict):
    """ClickHouse has these. So does a decision for the first five, which a verdict packs or hides in its own way."""

    visitor_id: VisitorId  # the first three stay first: erasure finds rows by them
    timestamp: Time
    suffix: UInt32  # tells apart a visitor's events in one millisecond
    ip_address: Text = ""
    claimed_linked_id: Text = msgspec.field(default="", name="linked_id")
    claimed_tags: Text = msgspec.field(default="", name="tags")  # a JSON object, or empty
    url: Text = ""
    user_agent: Text = ""
    os_version: Text = ""
    model: Text = ""
    gpu_renderer: Text = ""
    timezone: Text = ""
    screen_width: UInt16 = 0
    screen_height: UInt16 = 0
    probe_numbers: Array[UInt8] = []  # the position in their table of the probes that had an answer
    probe_values: Array[Int32] = []  # those answers
    crowd: Bool = False  # the visit got a new ID because its best candidate has twins
    agreed: UInt64 = 0  # a bit per signal, against the visitor's profile
    changed: UInt64 = 0
    candidate_id: Text = ""  # the best candidate of a visit that got a new ID
    candidate_confidence: Float32 = 0.0
    reasons: Binary = b""  # see Search.report
    related: Array[Text] = []  # each an ID, a colon and the reason
    country_name: Text = ""
    city_name: Text = ""
    place_timezone: Text = ""
    latitude: Float32 = 0.0  # both 0 if unknown
    longitude: Float32 = 0.0
    accuracy_km: UInt16 = 0
    asn_name: Text = ""


class Column(NamedTuple):
    name: str
    sql_type: str
    item_type: type  # in Python, of the value or of an array's items


def columns_of(fields: type[ForRules]) -> list[Column]:
    columns = []
    for field in msgspec.structs.fields(fields):
        is_array = get_origin(field.type) is list
        item_type, sql_type, *_ = get_args(get_args(field.type)[0] if is_array else field.type)
        columns.append(Column(field.encode_name, f"Array({sql_type})" if is_array else sql_type, item_type))
    return columns


def for_rules(row: ForRules) -> dict[str, Any]:
    return {name: getattr(row, name) for name in ForRules.__struct_fields__}
