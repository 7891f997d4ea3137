-- A transaction that outgrows the cache shuts readers out, and syncs again and again. Memory is taken only as needed.
-- name: widen_cache
PRAGMA cache_size = -64000;

-- A removed list entry names a person. Not every build of SQLite has this on.
-- name: overwrite_deleted
PRAGMA secure_delete = ON;

-- name: found
INSERT INTO state (salt, horizon, is_rebuilding) VALUES (?, ?, ?);
-- name: state
SELECT *, coalesce((SELECT seq FROM sqlite_sequence), 0) FROM state;
-- name: set_horizon
UPDATE state SET horizon = ?;
-- name: set_rebuilt
UPDATE state SET is_rebuilding = 0;
-- name: set_behind
UPDATE state SET behind_at = ?;
-- name: set_index
UPDATE state SET index_serial = ?, index_used = ?, index_digest = ?, index_stamp = ?;

-- name: get
SELECT seq, kind, site_id, key, value, at, expires_at, kept_until, checksum FROM entries
WHERE kind = ? AND site_id = ? AND key = ?;
-- name: scan
SELECT seq, kind, site_id, key, value, at, expires_at, kept_until, checksum FROM entries
WHERE kind = ? AND site_id = ? AND key > ? AND key < ? AND expires_at > ? ORDER BY key LIMIT ?;
-- name: prefixes
WITH RECURSIVE found (prefix) AS (
    SELECT substr(min(key), 1, ?3) FROM entries WHERE kind = ?1 AND site_id = ?2
    UNION ALL
    SELECT (SELECT substr(min(key), 1, ?3) FROM entries WHERE kind = ?1 AND site_id = ?2 AND key > prefix || ?4)
    FROM found WHERE prefix IS NOT NULL
)
SELECT prefix FROM found WHERE prefix IS NOT NULL;
-- name: since
SELECT seq, kind, site_id, key, value, at, expires_at, kept_until, checksum FROM entries
WHERE seq > ? ORDER BY seq LIMIT ?;
-- name: of_kind
SELECT seq, kind, site_id, key, value, at, expires_at, kept_until, checksum FROM entries NOT INDEXED WHERE kind = ?;
-- name: ended
SELECT seq, kind, site_id, key, value, at, expires_at, kept_until, checksum FROM entries WHERE kept_until <= ? LIMIT ?;
-- name: pending
SELECT seq, kind, site_id, key, value, at, expires_at, kept_until, checksum FROM entries INDEXED BY pending
WHERE kind = ? AND is_pending ORDER BY at DESC LIMIT ?;
-- name: waiting
SELECT count(*), count(*) FILTER (WHERE at < ?3) FROM entries INDEXED BY pending
WHERE kind IN (?1, ?2) AND is_pending AND (kind = ?1 OR key GLOB '*.0');
-- name: erased_accounts
SELECT json_group_array(digest) FROM (
    SELECT substr(key, 17, instr(substr(key, 17), '.') - 1) AS digest FROM entries WHERE kind = ? AND site_id = ?
) WHERE digest IN (SELECT value FROM json_each(?));
-- name: put
INSERT OR REPLACE INTO entries (kind, site_id, key, value, at, expires_at, kept_until, checksum)
VALUES (?, ?, ?, ?, ?, ?, ?, ?);
-- name: mark_done
UPDATE entries SET is_pending = 0 WHERE kind = ? AND site_id = ? AND key = ?;
-- name: forget
DELETE FROM entries WHERE seq = ?;
-- name: forget_site
DELETE FROM entries WHERE seq IN (SELECT seq FROM entries WHERE kind = ? AND site_id = ? LIMIT ?);

-- name: add_to_count
INSERT INTO counts VALUES (?, ?) ON CONFLICT (kind) DO UPDATE SET entries = entries + excluded.entries;
-- name: count
SELECT coalesce(sum(entries), 0) FROM counts;
-- name: kinds_besides
SELECT kind FROM counts WHERE kind != ?;
-- name: count_in_force
SELECT count(*) FROM entries NOT INDEXED WHERE kind = :kind AND expires_at > :now;
-- name: count_kept
SELECT coalesce((SELECT entries FROM counts WHERE kind = :kind), 0)
    - (SELECT count(*) FROM entries INDEXED BY by_end WHERE kept_until <= :now AND kind = :kind);

-- name: cursor
SELECT pulled, pushed FROM cursors WHERE node = ?;
-- name: forget_cursors
DELETE FROM cursors;
-- name: set_cursor
INSERT OR REPLACE INTO cursors VALUES (?, ?, ?);

-- name: remnants
SELECT hashes FROM remnants;
-- name: is_salvaged
SELECT 1 FROM remnants WHERE instr(hashes, ?);
-- name: keep_salvaged
INSERT INTO remnants VALUES (?, ?);
-- name: forget_salvaged
DELETE FROM remnants WHERE kept_until <= ?;

-- name: adopt
INSERT INTO entries (kind, site_id, key, value, at, expires_at, kept_until, checksum, is_pending)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?);
