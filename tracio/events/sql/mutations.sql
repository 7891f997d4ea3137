SELECT 1 AS found FROM system.mutations WHERE database = currentDatabase() AND table = {{ table }} AND NOT is_done LIMIT 1
