{# tracio/stores/clickhouse/schema/spooled.py explains the columns. #}
CREATE TABLE IF NOT EXISTS {{ name }} (
    site UInt32,
    visitor_id FixedString(20),
    timestamp UInt64,
    suffix UInt32,
    decided_us UInt64,
    decision Enum8('allow' = 1, 'review' = 2, 'block' = 3),
    floor Enum8('allow' = 1, 'review' = 2, 'block' = 3),
    first_use UInt8,
    confirmed UInt8,
    trusted UInt8,
    action String,
    account String,
    replaced_claim String,
    ip_address String,
    reasons Array(String),
    shadow Array(String),
    failed Array(String),
    summary String,
    inputs String
)
ENGINE = {{ engine("MergeTree") }}
PARTITION BY intDiv(timestamp, 604800000)
ORDER BY (site, decided_us)
SETTINGS index_granularity = 1024{% include "parts/deduplicated.sql" %}
