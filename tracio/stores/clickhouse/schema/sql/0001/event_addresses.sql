{# Finds events by address, and by time alone: `events` is sorted by visitor, and can do neither. #}
CREATE TABLE IF NOT EXISTS {{ name }} (
    site UInt32,
    day UInt16,
    address FixedString(16),
    timestamp UInt64,
    suffix UInt32,
    visitor_id FixedString(20)
)
ENGINE = {{ engine("MergeTree") }}
PARTITION BY intDiv(timestamp, 604800000)
ORDER BY (site, day, address)
SETTINGS index_granularity = 1024{% include "parts/for_lookups.sql" %}{% include "parts/deduplicated.sql" %}
