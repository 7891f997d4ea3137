-- The erasure log of 0.1.0
CREATE TABLE IF NOT EXISTS erased (
    site_id INTEGER,
    visitor_id TEXT,
    erased_at INTEGER,
    is_purged INTEGER DEFAULT 0,
    PRIMARY KEY (site_id, visitor_id)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_time ON erased (erased_at);
CREATE INDEX IF NOT EXISTS unpurged ON erased (erased_at) WHERE NOT is_purged;
PRAGMA user_version = 1;
