{# A row for each subject of a deed. tracio/stores/clickhouse/schema/spooled.py explains the columns. #}
CREATE TABLE IF NOT EXISTS {{ name }} (
    site UInt32,
    visitor_id FixedString(20),
    timestamp UInt64,
    suffix UInt32,
    author String,
    deed String,
    kind String,
    subject String,
    digest UInt64,
    note String
)
ENGINE = {{ engine("MergeTree") }}
PARTITION BY intDiv(timestamp, 2419200000)
ORDER BY (site, timestamp)
SETTINGS index_granularity = 1024{% include "parts/deduplicated.sql" %}
