{# A mutation rewrites the parts that it touches. DELETE FROM would only mask the rows, and leave them on disk. #}
ALTER TABLE {{ table | sql }}
{% if candidate_ids %}UPDATE candidate_id = ''{% else %}DELETE{% endif +%}
WHERE {%+ include "parts/doomed.sql" %}
