CREATE MATERIALIZED VIEW IF NOT EXISTS {{ name }} TO {{ stored("event_addresses") }} AS
SELECT
    site,
    toUInt16(intDiv(timestamp, 86400000)) AS day,
    IPv6StringToNumOrDefault(if(position(ip_address, ':') > 0, ip_address, concat('::ffff:', ip_address))) AS address,
    timestamp,
    suffix,
    visitor_id
FROM {{ stored("events") }}
