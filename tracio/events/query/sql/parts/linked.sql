SELECT visitor_id, timestamp, suffix
FROM event_links
WHERE {%+ include "parts/in_range.sql" %} AND linked_id IN ({{ filters.linked_id }})
GROUP BY visitor_id, timestamp, suffix
HAVING argMax(is_retracted, version) = 0
