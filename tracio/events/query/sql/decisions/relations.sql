{# The relations that decisions count, as events name them. An item is an ID, a colon and the reason. #}
SELECT
    visitor_id, substring(item, 1, 20) AS other_id, substring(item, 22) AS reason, min(timestamp) AS first_at,
    max(timestamp) AS last_at
FROM events
ARRAY JOIN related AS item
WHERE {%+ include "parts/visible.sql" %} AND timestamp >= {{ since }} AND reason IN ('twin', 'same_machine')
    AND (toString(visitor_id), item) > ({{ after[0] }}, {{ after[1] }}) AND visitor_id >= {{ after[0] }}
GROUP BY visitor_id, item
ORDER BY visitor_id, item
LIMIT {{ limit }}
