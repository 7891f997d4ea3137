{# `before` is the last of the previous page. #}
{% set beyond, order = (">", "ASC") if search.is_oldest_first else ("<", "DESC") %}
SELECT visitor_id, timestamp, suffix, decided_us, floor, trusted, summary, inputs
FROM decisions
WHERE {%+ include "parts/visible_decisions.sql" %} AND decided_us >= {{ search.start_ms * 1000 }}
    {% if search.visitor_ids %}AND visitor_id IN {{ search.visitor_ids }}{% endif +%}
    {% if search.timestamps %}AND timestamp IN {{ search.timestamps }}{% endif +%}
    {% if search.linked_id %}AND account IN ({{ search.linked_id }}){% endif +%}
    {% if search.action %}AND action IN ({{ search.action }}){% endif +%}
    {% if search.decision %}AND decision = {{ search.decision }}{% endif +%}
    {% if search.rule %}AND (has(reasons, {{ search.rule }}) OR has(shadow, {{ search.rule }})){% endif +%}
    {% if search.is_settled is not none %}
    AND (timestamp, suffix) {%+ if not search.is_settled %}NOT{% endif %} IN ({% include "parts/settled.sql" %})
    {% endif %}
    {% if before %}AND decided_us {{ beyond | sql }}= {{ before[0] }} AND (decided_us != {{ before[0] }} OR suffix {{ beyond | sql }} {{ before[1] }}){% endif +%}
ORDER BY decided_us {{ order | sql }}, suffix {{ order | sql }}
LIMIT {{ limit }}
