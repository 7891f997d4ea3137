SELECT toString(decision) AS name, count() AS total
FROM decisions
WHERE {%+ include "parts/visible_decisions.sql" %} AND decided_us >= {{ start * 1000 }}
GROUP BY name
