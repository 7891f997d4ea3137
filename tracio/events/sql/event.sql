SELECT
    visitor_id, timestamp, suffix, `match`, confidence, first_seen_at, last_seen_at, joined, degraded, replayed, crowd,
    agreed, changed, candidate_id, candidate_confidence, hex(reasons) AS reasons_hex, ip_address, linked_id, tags, url,
    user_agent
FROM events
WHERE visitor_id = {{ visitor_id }} AND timestamp = {{ timestamp }} AND suffix = {{ suffix }} AND site = {{ site }}
LIMIT 1
