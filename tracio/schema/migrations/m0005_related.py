"""The other visitors that may be the same machine or person. An item is an ID, a colon and the reason."""

from tracio.schema.operations import AddColumn

OPERATIONS = (AddColumn("events", "related", "Array(String)"),)
