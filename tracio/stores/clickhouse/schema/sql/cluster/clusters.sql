{# Those that hold this server and another. #}
SELECT cluster, max(shard_num) AS shards
FROM system.clusters
GROUP BY cluster
HAVING max(is_local) = 1 AND count() > 1
