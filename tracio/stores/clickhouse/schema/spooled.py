"""The rows that go through the spool besides events. A new column needs a migration."""

from functools import lru_cache

from tracio._core.events.row import ROW_FORMAT
from tracio._core.events.rows import RowFormat

_OUTCOME = "Enum8('allow' = 1, 'review' = 2, 'block' = 3)"

DECISION_ROWS = RowFormat(
    (
        *ROW_FORMAT.columns[:4],  # the event's site, visitor, time and suffix
        ("decided_us", "UInt64"),
        ("decision", _OUTCOME),
        ("floor", _OUTCOME),  # what would have been decided without any rules
        ("first_use", "UInt8"),
        ("confirmed", "UInt8"),
        ("trusted", "UInt8"),
        ("action", "String"),
        ("account", "String"),
        ("replaced_claim", "String"),  # the browser's linked ID, if the decision confirmed another
        ("ip_address", "String"),
        ("reasons", "Array(String)"),
        ("shadow", "Array(String)"),
        ("failed", "Array(String)"),
        ("summary", "String"),  # JSON, as the event shows it
        ("inputs", "String"),  # JSON, as the rules got it
    )
)
AUDIT_ROWS = RowFormat(
    (
        *ROW_FORMAT.columns[:4],  # as the spool needs; the visitor is blank, and the suffix tells entries apart
        ("author", "String"),
        ("deed", "String"),
        ("kind", "String"),
        ("subject", "String"),  # empty once it is erased
        ("digest", "UInt64"),  # the subject's keyed hash, by which it is found
        ("note", "String"),
    )
)
ROWS_BY_TABLE = {"events": ROW_FORMAT, "decisions": DECISION_ROWS, "audit_log": AUDIT_ROWS}


@lru_cache(maxsize=16)
def table_of(row_format: RowFormat) -> str:
    """For the rows of any release."""
    if ("deed", "String") in row_format.columns:
        return "audit_log"
    return "decisions" if ("decided_us", "UInt64") in row_format.columns else "events"
