SELECT 1
FROM decisions
WHERE {%+ include "parts/visible_decisions.sql" %} AND notEmpty(account) AND account NOT IN {{ accounts }}
    AND has([JSONExtractString(inputs, {{ parent }}, {{ name }}), JSONExtractRaw(inputs, {{ parent }}, {{ name }})], {{ value }})
LIMIT 1
