PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
PRAGMA journal_size_limit = 8000000;

CREATE TABLE IF NOT EXISTS deliveries (
    number INTEGER PRIMARY KEY AUTOINCREMENT,  -- never used again, as a delivery may be erased while it is being sent
    webhook_id TEXT NOT NULL,
    id TEXT NOT NULL,
    site_id INTEGER NOT NULL,
    visitor_id TEXT NOT NULL,
    queued_at INTEGER NOT NULL,  -- when its event or decision happened
    due_at INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    body BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS by_due_time ON deliveries (webhook_id, due_at);
CREATE INDEX IF NOT EXISTS by_age ON deliveries (webhook_id, queued_at);
CREATE INDEX IF NOT EXISTS by_visitor ON deliveries (visitor_id);

CREATE TABLE IF NOT EXISTS tallies (
    webhook_id TEXT PRIMARY KEY,
    waiting INTEGER NOT NULL DEFAULT 0,
    waiting_bytes INTEGER NOT NULL DEFAULT 0,
    delivered INTEGER NOT NULL DEFAULT 0,
    failed_attempts INTEGER NOT NULL DEFAULT 0,
    dropped INTEGER NOT NULL DEFAULT 0,
    expired INTEGER NOT NULL DEFAULT 0,
    filter_failures INTEGER NOT NULL DEFAULT 0,
    last_error TEXT NOT NULL DEFAULT '',
    last_filter_error TEXT NOT NULL DEFAULT ''
);

CREATE TRIGGER IF NOT EXISTS count_in AFTER INSERT ON deliveries BEGIN
    UPDATE tallies SET waiting = waiting + 1, waiting_bytes = waiting_bytes + length(new.body)
    WHERE webhook_id = new.webhook_id;
END;
CREATE TRIGGER IF NOT EXISTS count_out AFTER DELETE ON deliveries BEGIN
    UPDATE tallies SET waiting = waiting - 1, waiting_bytes = waiting_bytes - length(old.body)
    WHERE webhook_id = old.webhook_id;
END;
