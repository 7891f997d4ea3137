"""The other visitors that may be the same machine or person. An item is an ID, a colon and the reason."""

from tracio.stores.clickhouse.schema.operations import AddColumn

OPERATIONS = (AddColumn("events", "related", "Array(String)"),)
