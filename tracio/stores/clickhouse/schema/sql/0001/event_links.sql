{# Finds events by linked ID. A browser's claim is version 0; an update adds rows that confirm or retract. #}
CREATE TABLE IF NOT EXISTS {{ name }} (
    site UInt32,
    linked_id String,
    timestamp UInt64,
    suffix UInt32,
    visitor_id FixedString(20),
    ip_address String,
    version UInt64,
    is_retracted UInt8
)
ENGINE = {{ engine("MergeTree") }}
PARTITION BY intDiv(timestamp, 604800000)
ORDER BY (site, linked_id)
SETTINGS index_granularity = 1024{% include "parts/for_lookups.sql" %}{% include "parts/deduplicated.sql" %}
