{% for column in ("reasons", "shadow", "failed") %}
SELECT {{ column }} AS role, arrayJoin({{ column | sql }}) AS code, count() AS total
FROM decisions
WHERE {%+ include "parts/visible_decisions.sql" %} AND decided_us >= {{ start * 1000 }}
GROUP BY code
{% if not loop.last %}UNION ALL{% endif +%}
{% endfor %}
