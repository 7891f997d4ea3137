SELECT DISTINCT account
FROM pairs
WHERE {%+ include "parts/visible_pairs.sql" %} AND version > {{ since_us }}{% if after >= 0 %} AND account > {{ after }}{% endif +%}
ORDER BY account
LIMIT {{ limit }}
