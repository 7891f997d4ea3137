{# Ours are known by how parts/matching.sql begins. #}
SELECT mutation_id, latest_fail_reason AS failure, match(command, 'WHERE [(]*0 OR ') AS is_ours
{% if topology.is_sharded %}
FROM cluster({{ topology.cluster }}, system, mutations) WHERE database = {{ topology.database }}
{% else %}
FROM system.mutations WHERE database = currentDatabase()
{% endif %}
    AND table = {{ topology.local(table) }} AND NOT is_done
