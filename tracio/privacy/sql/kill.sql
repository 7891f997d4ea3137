KILL MUTATION{{ topology.on_shards }}
WHERE database = {% if topology.is_sharded %}{{ topology.database }}{% else %}currentDatabase(){% endif +%}
    AND table = {{ topology.local(table) }} AND mutation_id = {{ mutation_id }} AND match(command, 'WHERE [(]*0 OR ')
