"""The table of pairs and trust, and what a decision records for it. What was acknowledged is synced to disk."""

from tracio.stores.clickhouse.schema.operations import AddColumn, AddSetting, Create

OPERATIONS = (
    AddColumn("decisions", "account_digest", "UInt64"),
    AddColumn("decisions", "storage", "UInt64"),
    AddColumn("decisions", "pairing", "UInt8"),
    AddColumn("decisions", "makes_known", "UInt8"),
    AddColumn("decisions", "mark", "String"),
    AddColumn("decisions", "mailbox", "UInt64"),
    Create("pairs", "0007/pairs"),
    Create("pairs_view", "0007/pairs_view"),
    AddSetting("decisions", "fsync_after_insert", 1),
    AddSetting("audit_log", "fsync_after_insert", 1),
)
