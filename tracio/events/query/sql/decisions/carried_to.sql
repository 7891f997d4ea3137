{# The visitors that have this account by a split. #}
SELECT DISTINCT visitor_id
FROM event_links
WHERE {%+ include "parts/visible.sql" %} AND linked_id IN ({{ linked_id }}) AND is_retracted = 2
LIMIT {{ limit }}
