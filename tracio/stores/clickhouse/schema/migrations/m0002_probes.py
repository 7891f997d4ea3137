"""What the browser answered to the probes."""

from tracio.stores.clickhouse.schema.operations import AddColumn

OPERATIONS = (
    AddColumn("events", "probe_numbers", "Array(UInt8)"),
    AddColumn("events", "probe_values", "Array(Int32)"),
)
