site, visitor_id, timestamp, suffix, version,
{{ ("linked_id, ip_address, is_retracted" if table == "event_links" else "field, value") | sql }}
