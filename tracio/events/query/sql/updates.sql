SELECT visitor_id, timestamp, suffix, field, value, version
FROM event_updates
WHERE site = {{ site }} AND visitor_id IN {{ visitor_ids }} AND timestamp IN {{ timestamps }}
