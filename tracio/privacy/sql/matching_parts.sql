{# The parts that hold such rows. Shards give theirs the same names. #}
{% if topology.is_sharded %}
SELECT toString(site) AS part FROM {{ table | sql }} WHERE {%+ include "parts/matching.sql" +%} LIMIT 1
{% else %}
SELECT DISTINCT _part AS part FROM {{ table | sql }} WHERE {%+ include "parts/matching.sql" %}
{% endif %}
