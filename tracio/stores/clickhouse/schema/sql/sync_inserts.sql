ALTER TABLE {{ topology.named(table) }}{{ topology.on_cluster }} MODIFY SETTING fsync_after_insert = 1
