site, visitor_id, timestamp, suffix, version,
{{ {"event_links": "linked_id, ip_address, is_retracted", "pairs": "account, storage, state"}.get(table, "field, value") | sql }}
