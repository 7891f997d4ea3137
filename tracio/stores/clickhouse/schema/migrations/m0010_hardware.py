"""An event's hardware and TLS handshake, and whether it split its browser from a visitor."""

from tracio.stores.clickhouse.schema.operations import AddColumn

OPERATIONS = (
    AddColumn("events", "split", "UInt8"),
    AddColumn("events", "hardware", "String"),
    AddColumn("events", "tls", "String"),
)
