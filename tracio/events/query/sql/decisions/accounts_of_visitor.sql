{# Every account that a backend has set on one of the visitor's events, or that a split has brought it. #}
SELECT DISTINCT value AS linked_id
FROM event_updates
WHERE {%+ include "parts/visible.sql" %} AND visitor_id IN ({{ visitor_id }}) AND field IN ('linked_id', 'carried')
    AND value != ''
LIMIT {{ limit }}
