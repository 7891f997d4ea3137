SELECT latest_fail_reason AS failure
{% if topology.is_sharded %}
FROM cluster({{ topology.cluster }}, system, mutations) WHERE database = {{ topology.database }}
{% else %}
FROM system.mutations WHERE database = currentDatabase()
{% endif %}
    AND table = {{ topology.local(table) }} AND NOT is_done
