{# As a Distributed table chooses: each shard has as many slots as its weight. #}
WITH (
    SELECT arraySort(groupArrayArray(arrayMap(slot -> shard_num, range(shard_weight))))
    FROM system.clusters
    WHERE cluster = {{ topology.cluster }} AND replica_num = 1
) AS slots
SELECT slots[cityHash64(arrayJoin({{ visitor_ids | array }})) % length(slots) + 1] AS shard
