{# A pair that a split has brought. The visitor has no event for it, so searches, which want is_retracted = 0, skip it. #}
INSERT INTO event_links (site, linked_id, timestamp, suffix, visitor_id, ip_address, version, is_retracted)
SELECT
    toUInt32({{ site }}), {{ linked_id }} AS linked_id, toUInt64({{ timestamp }}) AS timestamp,
    toUInt32({{ suffix }}) AS suffix, toFixedString({{ visitor_id }}, 20), '' AS ip_address,
    toUInt64({{ now_us }}) AS version, toUInt8(2) AS is_retracted
