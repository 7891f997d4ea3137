DROP TABLE IF EXISTS {{ topology.named(table) }}{{ topology.on_cluster }}
