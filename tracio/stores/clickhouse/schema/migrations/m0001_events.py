"""Events, their rollups, and the tables that find them by address and by linked ID."""

from tracio.stores.clickhouse.schema.operations import Create, Stamp

OPERATIONS = (
    Create("schema_format", "0001/schema_format"),
    Create("events", "0001/events"),
    Create("events_hourly", "0001/rollup"),
    Create("events_hourly_view", "0001/rollup_view", {"table": "events_hourly", "seconds": 3600}),
    Create("events_daily", "0001/rollup"),
    Create("events_daily_view", "0001/rollup_view", {"table": "events_daily", "seconds": 86400}),
    Create("event_addresses", "0001/event_addresses"),
    Create("event_addresses_view", "0001/event_addresses_view"),
    Create("event_links", "0001/event_links"),
    Create("event_links_view", "0001/event_links_view"),
    Create("event_updates", "0001/event_updates"),
    Stamp("schema_format", "format", 1),
)
