-- name: tallies
SELECT * FROM tallies;
-- name: add_webhook
INSERT OR IGNORE INTO tallies (webhook_id) VALUES (?);
-- name: remove_deliveries
DELETE FROM deliveries WHERE webhook_id = ?;
-- name: remove_webhook
DELETE FROM tallies WHERE webhook_id = ?;

-- name: waiting_bytes
SELECT waiting_bytes FROM tallies WHERE webhook_id = ?;
-- name: add
INSERT INTO deliveries (webhook_id, id, site_id, visitor_id, body, queued_at, due_at) VALUES (?, ?, ?, ?, ?, ?, ?);
-- name: count_dropped
UPDATE tallies SET dropped = dropped + ? WHERE webhook_id = ?;
-- name: count_filter_failures
UPDATE tallies SET filter_failures = filter_failures + ?, last_filter_error = ? WHERE webhook_id = ?;

-- name: due
SELECT number, attempts, id, site_id, visitor_id, body, queued_at FROM deliveries
WHERE webhook_id = ? AND due_at <= ? AND number NOT IN (SELECT value FROM json_each(?))
ORDER BY due_at LIMIT ?;
-- name: remove
DELETE FROM deliveries WHERE number = ?;
-- name: count_delivered
UPDATE tallies SET delivered = delivered + 1, last_error = '' WHERE webhook_id = ?;
-- name: postpone
UPDATE deliveries SET attempts = attempts + 1, due_at = ? WHERE number = ?;
-- name: count_failed_attempt
UPDATE tallies SET failed_attempts = failed_attempts + 1, last_error = ? WHERE webhook_id = ?;

-- name: expire
DELETE FROM deliveries WHERE webhook_id = ? AND queued_at < ?;
-- name: count_expired
UPDATE tallies SET expired = expired + ? WHERE webhook_id = ?;
-- name: erase
DELETE FROM deliveries WHERE site_id = ? AND visitor_id = ?;
-- name: of_site
SELECT number, id, site_id, visitor_id, body, queued_at FROM deliveries WHERE site_id = ?;
-- name: any_delivery
SELECT 1 FROM deliveries LIMIT 1;
-- name: empty_log
PRAGMA wal_checkpoint(TRUNCATE);
