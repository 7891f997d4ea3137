SELECT DISTINCT visitor_id
FROM decisions
WHERE {%+ include "parts/visible_decisions.sql" %} AND account IN ({{ linked_id }})
LIMIT {{ limit }}
