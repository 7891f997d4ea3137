CREATE TABLE entries (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, -- the order in which this host learned them; a new version gets a new one
    kind INTEGER NOT NULL,
    site_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value BLOB NOT NULL,
    at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    kept_until INTEGER NOT NULL,
    checksum INTEGER NOT NULL, -- SQLite notices damage to its structure, but not to values
    is_pending INTEGER NOT NULL DEFAULT 1
);
CREATE UNIQUE INDEX by_key ON entries (kind, site_id, key);
CREATE INDEX by_end ON entries (kept_until);
CREATE INDEX pending ON entries (kind, at) WHERE is_pending;

-- count(*) would read every entry
CREATE TABLE counts (kind INTEGER PRIMARY KEY, entries INTEGER NOT NULL);

-- How far this host has come with each Redis node
CREATE TABLE cursors (node TEXT PRIMARY KEY, pulled TEXT NOT NULL, pushed INTEGER NOT NULL);

-- The hashes that the workers' index held when an earlier file was lost
CREATE TABLE remnants (kept_until INTEGER NOT NULL, hashes BLOB NOT NULL);

-- One row; see `State`
CREATE TABLE state (
    salt INTEGER NOT NULL,
    horizon INTEGER NOT NULL,
    is_rebuilding INTEGER NOT NULL,
    behind_at INTEGER NOT NULL DEFAULT 0,
    index_serial INTEGER NOT NULL DEFAULT 0,
    index_used INTEGER NOT NULL DEFAULT 0,
    index_digest TEXT NOT NULL DEFAULT '0',
    index_stamp TEXT NOT NULL DEFAULT ''
);

PRAGMA user_version = 2;
