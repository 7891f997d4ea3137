{# The same for all hosts that use one database, by whatever name or replica. #}
{% set place %}concat(hostName(), metadata_path, toString(toUInt32(metadata_modification_time))){% endset %}
SELECT hex(MD5(
    {% if topology.is_replicated and not topology.is_managed %}engine_full
    {% else %}if(empty(uuid), {{ place | sql }}, toString(uuid)){% endif +%}
)) AS identity
FROM system.tables
WHERE database = currentDatabase() AND name = 'schema_format'
