{# The shards to whose every replica a Distributed table writes, though the replicas also copy from each other. #}
SELECT shard_num FROM system.clusters
WHERE cluster = {{ cluster }} AND NOT internal_replication
GROUP BY shard_num
HAVING count() > 1
