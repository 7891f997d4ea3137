SELECT visitor_id, timestamp, suffix
FROM event_updates
WHERE {%+ include "parts/in_range.sql" %} AND field = 'suspect'
GROUP BY visitor_id, timestamp, suffix
HAVING argMax(value, version) = {{ "true" if filters.suspect else "false" }}
