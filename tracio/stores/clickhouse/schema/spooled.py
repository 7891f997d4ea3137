"""The rows that go through the spool besides events. A new column needs a migration."""

from enum import IntEnum
from functools import lru_cache

from tracio._core.events.row import ROW_FORMAT
from tracio._core.events.rows import RowFormat

_OUTCOME = "Enum8('allow' = 1, 'review' = 2, 'block' = 3)"

FOREVER_MS = 4_102_444_800_000  # the time of a row that must not expire; sql/0007/pairs_view.sql has it too


class PairState(IntEnum):
    """What an event has made of an account. These numbers are stored."""

    NONE = 0
    KNOWN = 1
    PAIRED = 2  # with its visitor
    PROVISIONAL = 3  # and its storage is trusted, unless the account was known before
    TRUSTED = 4
    RETRACTED = 5
    FRAUD = 6  # these two are an account's labels
    LEGITIMATE = 7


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
        ("account_digest", "UInt64"),
        ("storage", "UInt64"),
        ("pairing", "UInt8"),  # a PairState
        ("makes_known", "UInt8"),  # with the mailbox, if there is one
        ("mark", "String"),  # what Redis keeps for a repeat of the call
        ("mailbox", "UInt64"),  # its digest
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
PAIR_ROWS = RowFormat(  # of imported accounts
    (*ROW_FORMAT.columns[:4], ("state", "UInt8"), ("version", "UInt64"), ("account", "UInt64"), ("storage", "UInt64"))
)
ROWS_BY_TABLE = {"events": ROW_FORMAT, "pairs": PAIR_ROWS, "decisions": DECISION_ROWS, "audit_log": AUDIT_ROWS}


@lru_cache(maxsize=16)
def table_of(row_format: RowFormat) -> str:
    """For the rows of any release."""
    if row_format.columns == PAIR_ROWS.columns:
        return "pairs"
    if ("deed", "String") in row_format.columns:
        return "audit_log"
    return "decisions" if ("decided_us", "UInt64") in row_format.columns else "events"
