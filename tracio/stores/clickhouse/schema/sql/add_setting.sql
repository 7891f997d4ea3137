ALTER TABLE {{ topology.named(table) }}{{ topology.on_cluster }} MODIFY SETTING {{ name }} = {{ value }}
