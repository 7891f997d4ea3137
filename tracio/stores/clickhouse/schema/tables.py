"""ClickHouse's tables, by what they hold. Erasure and retention work from this list, and a test holds it complete."""

from enum import Enum, auto
from typing import NamedTuple

AUDIT_LOG_DAYS = 400


class Holds(Enum):
    EVENTS = auto()  # rows with `site`, `visitor_id` and `timestamp`: erased with the visitor, and expired
    PAIRS = auto()  # the same, but kept for the site's `pair_days`
    COUNTS = auto()  # rows with `site` and nothing of any visitor: kept until the site is removed
    AUDIT_ENTRIES = auto()  # rows with `site` and `timestamp`: an erasure only blanks their subject
    BOOKKEEPING = auto()


class Table(NamedTuple):
    name: str
    holds: Holds
    is_deduplicated: bool = False  # an insert from the spool fills it, so it must recognise a retry


TABLES = (
    Table("events", Holds.EVENTS, is_deduplicated=True),
    Table("event_addresses", Holds.EVENTS, is_deduplicated=True),
    Table("event_links", Holds.EVENTS, is_deduplicated=True),
    Table("event_updates", Holds.EVENTS),
    Table("decisions", Holds.EVENTS, is_deduplicated=True),
    Table("labels", Holds.EVENTS),
    Table("pairs", Holds.PAIRS, is_deduplicated=True),
    Table("events_hourly", Holds.COUNTS, is_deduplicated=True),
    Table("events_daily", Holds.COUNTS, is_deduplicated=True),
    Table("risk_hourly", Holds.COUNTS, is_deduplicated=True),
    Table("audit_log", Holds.AUDIT_ENTRIES, is_deduplicated=True),
    Table("schema_format", Holds.BOOKKEEPING),
    Table("schema_migrations", Holds.BOOKKEEPING),
)


def tables_of(*kinds: Holds) -> list[str]:
    return [table.name for table in TABLES if table.holds in kinds]
