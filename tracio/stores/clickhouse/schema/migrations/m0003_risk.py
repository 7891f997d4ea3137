"""What is suspicious about an event, where its address is, and the rollup of both."""

from tracio.stores.clickhouse.schema.operations import AddColumn, Create

OPERATIONS = (
    AddColumn("events", "measured", "UInt32"),
    AddColumn("events", "flags", "UInt32"),
    AddColumn("events", "suspect_score", "UInt16"),
    AddColumn("events", "findings", "Array(UInt8)"),
    AddColumn("events", "finding_points", "Array(UInt16)"),
    AddColumn("events", "country_code", "String"),
    AddColumn("events", "country_name", "String"),
    AddColumn("events", "city_name", "String"),
    AddColumn("events", "place_timezone", "String"),
    AddColumn("events", "latitude", "Float32"),
    AddColumn("events", "longitude", "Float32"),
    AddColumn("events", "accuracy_km", "UInt16"),
    AddColumn("events", "asn", "UInt32"),
    AddColumn("events", "asn_name", "String"),
    AddColumn("events", "bot_name", "String"),
    AddColumn("events", "bot_provider", "String"),
    AddColumn("events", "bot_category", "String"),
    AddColumn("events", "bot_identity", "String"),
    Create("risk_hourly", "0003/risk_hourly"),
    Create("risk_hourly_view", "0003/risk_hourly_view"),
)
