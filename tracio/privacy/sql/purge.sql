{# A mutation rewrites the parts that it touches. DELETE FROM would only mask the rows, and leave them on disk. #}
ALTER TABLE {{ topology.stored(table) }}{{ topology.on_shards }}
{% if column or candidate_ids %}
UPDATE {{ (column or "candidate_id") | sql }} = {{ value | sql }}
{% elif related_ids %}
UPDATE related = arrayFilter(item -> cityHash64(substring(item, 1, 20)) NOT IN {{ related_ids.values() | sum(start=[]) }}, related)
{% else %}
DELETE
{% endif %}
WHERE {%+ include "parts/matching.sql" %}
