SELECT visitor_id, timestamp, suffix, field, value, version
FROM event_updates
WHERE {%+ include "parts/visible.sql" %} AND visitor_id IN {{ visitor_ids }} AND timestamp IN {{ timestamps }}
ORDER BY version, value
