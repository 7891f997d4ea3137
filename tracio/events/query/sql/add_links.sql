INSERT INTO event_links (site, linked_id, timestamp, suffix, visitor_id, ip_address, version, is_retracted)
SELECT
    toUInt32({{ site }}), arrayJoin({{ linked_ids | array }}) AS linked_id, toUInt64({{ key.timestamp }}),
    toUInt32({{ key.suffix }}), toFixedString({{ key.visitor_id }}, 20), {{ ip_address }} AS ip_address,
    toUInt64({{ version }}) AS version, linked_id != {{ current }}
