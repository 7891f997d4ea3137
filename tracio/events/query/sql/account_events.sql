{# The latest events that have these linked IDs, and the rows by which a split has carried them. #}
SELECT cityHash64(linked_id) AS name_hash, visitor_id, timestamp, suffix
FROM event_links
WHERE {%+ include "parts/visible.sql" %} AND linked_id IN {{ linked_ids }} AND timestamp <= {{ until }}
GROUP BY name_hash, visitor_id, timestamp, suffix
HAVING argMax(is_retracted, version) != 1
ORDER BY timestamp DESC
LIMIT {{ limit }}
