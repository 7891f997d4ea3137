{# A retracted row that belongs to no event, and so has no address, ends all the earlier links of its two ends. #}
INSERT INTO event_links (site, linked_id, timestamp, suffix, visitor_id, ip_address, version, is_retracted)
SELECT
    toUInt32({{ site }}), {{ linked_id }} AS linked_id, toUInt64({{ now_us // 1000 }}) AS timestamp,
    toUInt32(0) AS suffix, toFixedString({{ visitor_id }}, 20), '' AS ip_address, toUInt64({{ now_us }}) AS version,
    toUInt8(1) AS is_retracted
