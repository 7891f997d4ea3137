{# The latest events of these visitors. #}
SELECT visitor_id, timestamp, suffix
FROM events
WHERE {%+ include "parts/visible.sql" %} AND visitor_id IN {{ visitor_ids }} AND timestamp BETWEEN {{ start }} AND {{ end }}
ORDER BY timestamp DESC
LIMIT {{ limit }}
