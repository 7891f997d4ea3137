ALTER TABLE {{ topology.named(table) }}{{ topology.on_shards }} ADD COLUMN IF NOT EXISTS `{{ name }}` {{ type }}
