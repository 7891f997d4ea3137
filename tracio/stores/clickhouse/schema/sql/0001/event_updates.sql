{# What backends have set, a row per field. The highest version holds. #}
CREATE TABLE IF NOT EXISTS {{ name }} (
    site UInt32,
    visitor_id FixedString(20),
    timestamp UInt64,
    suffix UInt32,
    field String,
    value String,
    version UInt64
)
ENGINE = {{ engine("MergeTree") }}
PARTITION BY intDiv(timestamp, 604800000)
ORDER BY (visitor_id, timestamp)
SETTINGS index_granularity = 1024
