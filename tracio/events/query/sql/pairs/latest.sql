{# The latest word on each row. #}
SELECT
    account, visitor_id, timestamp, suffix, storage, argMax(state, version) AS latest, min(version) AS first_us,
    max(version) AS changed_us
FROM pairs
WHERE {%+ include "parts/visible_pairs.sql" %}{% if accounts is defined %} AND account IN {{ accounts }}{% endif +%}
GROUP BY account, visitor_id, timestamp, suffix, storage
