{# A visitor's rows go to one shard, where the views fill that shard's other tables. #}
CREATE TABLE IF NOT EXISTS {{ topology.named(table) }}{{ topology.on_cluster }} AS {{ topology.stored(table) }}
ENGINE = Distributed({{ topology.cluster }}, {{ topology.database }}, {{ topology.local(table) }}
    {%- if has_visitors %}, cityHash64(visitor_id){% endif %})
