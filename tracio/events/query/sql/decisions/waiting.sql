SELECT count() AS total
FROM decisions
WHERE {%+ include "parts/visible_decisions.sql" %} AND decision = 'review'
    AND (timestamp, suffix) NOT IN ({% include "parts/settled.sql" %})
