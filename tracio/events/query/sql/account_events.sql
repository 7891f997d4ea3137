{# The latest events that have this linked ID, and the rows by which a split has carried it. #}
SELECT visitor_id, timestamp, suffix
FROM event_links
WHERE {%+ include "parts/visible.sql" %} AND linked_id IN ({{ linked_id }}) AND timestamp <= {{ until }}
GROUP BY visitor_id, timestamp, suffix
HAVING argMax(is_retracted, version) != 1
ORDER BY timestamp DESC
LIMIT {{ limit }}
