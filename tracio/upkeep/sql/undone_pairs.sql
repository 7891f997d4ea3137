SELECT DISTINCT site AS site_id, visitor_id, linked_id
FROM event_links
WHERE ip_address = '' AND is_retracted = 1 AND timestamp >= {{ since_ms }}
