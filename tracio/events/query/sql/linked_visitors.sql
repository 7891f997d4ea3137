SELECT DISTINCT visitor_id
FROM ({% include "parts/linked.sql" %})
LIMIT {{ limit }}
