ALTER TABLE {{ topology.named(table) }}{{ topology.on_shards }} ADD COLUMN {%+ if modern %}IF NOT EXISTS {% endif %}`{{ name }}` {{ type }}
