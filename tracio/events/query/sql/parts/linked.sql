{% macro is_wanted(column) %}
{% if filters.is_part %}positionCaseInsensitiveUTF8({{ column | sql }}, {{ filters.linked_id }}) > 0
{% else %}{{ column | sql }} IN ({{ filters.linked_id }}){% endif %}
{% endmacro %}
SELECT visitor_id, timestamp, suffix
FROM event_links
WHERE {%+ include "parts/in_range.sql" %} AND {{ is_wanted("linked_id") | sql }}
GROUP BY visitor_id, timestamp, suffix
HAVING argMax(is_retracted, version) = 0
{% if filters.with_attempts %}
UNION ALL
SELECT visitor_id, timestamp, suffix
FROM decisions
WHERE {%+ include "parts/attempts.sql" %} AND {%+ include "parts/in_range.sql" %} AND {{ is_wanted("account") | sql }}
{% endif %}
