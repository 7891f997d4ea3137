"""Notices an embedded ClickHouse that has gone from a used data directory."""

from tracio.control.settings import Settings
from tracio.events.retention import STATE_FILE

LOST_EVENTS = "this data directory has stored events before, but has no `clickhouse` folder, so they are missing"


def has_lost_events(settings: Settings) -> bool:
    directory = settings.directory
    return not settings.clickhouse and (directory / STATE_FILE).exists() and not (directory / "clickhouse").exists()
