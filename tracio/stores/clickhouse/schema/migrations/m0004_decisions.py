"""Decisions with their inputs, and the views that show each on its event."""

from tracio.stores.clickhouse.schema.operations import Create

OPERATIONS = (
    Create("decisions", "0004/decisions"),
    Create("decision_updates_view", "0004/decision_updates_view"),
    Create("decision_links_view", "0004/decision_links_view"),
)
