CREATE MATERIALIZED VIEW IF NOT EXISTS {{ name }} TO {{ stored("event_links") }} AS
SELECT site, linked_id, timestamp, suffix, visitor_id, ip_address, toUInt64(0) AS version, toUInt8(0) AS is_retracted
FROM {{ stored("events") }}
WHERE linked_id != ''
