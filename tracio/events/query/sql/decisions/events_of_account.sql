{# The events on which a decision named the account, whether or not it confirmed it. #}
SELECT DISTINCT visitor_id, timestamp, suffix
FROM decisions
WHERE {%+ include "parts/visible_decisions.sql" %} AND account IN ({{ linked_id }}) AND visitor_id != {{ no_visitor }}
    {% if after %}AND (timestamp, suffix) > (toUInt64({{ after.timestamp }}), toUInt32({{ after.suffix }})){% endif +%}
ORDER BY timestamp, suffix
LIMIT {{ limit }}
