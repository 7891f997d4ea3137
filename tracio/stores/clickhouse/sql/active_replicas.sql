SELECT min(active_replicas) AS active
FROM {% if topology.is_sharded %}cluster({{ topology.cluster }}, system, replicas){% else %}system.replicas{% endif +%}
WHERE database = {{ topology.database }} AND table = {{ topology.local("events") }}
