{# The events of some visitors, and the decisions of those and of some accounts. #}
{% set of_visitors %}{% if visitor_ids %}visitor_id IN {{ visitor_ids }}{% else %}0{% endif %}{% endset %}
SELECT 'events' AS what, uniqExact(timestamp, suffix) AS total
FROM events
WHERE {%+ include "parts/visible.sql" %} AND {{ of_visitors | sql }}
UNION ALL
SELECT 'decisions' AS what, uniqExact(decided_us, suffix) AS total
FROM decisions
WHERE {%+ include "parts/visible_decisions.sql" +%}
    AND ({{ of_visitors | sql }}{% if accounts %} OR account IN {{ accounts }}{% endif %})
