{# tracio/decisions/labels.py explains it. No row has a visitor. #}
CREATE TABLE IF NOT EXISTS {{ name }} (
    site UInt32,
    visitor_id FixedString(20),
    timestamp UInt64,
    suffix UInt32,
    linked_id String,
    label String,
    author String,
    note String,
    by_verdict UInt8
)
ENGINE = {{ engine("MergeTree") }}
PARTITION BY intDiv(timestamp, 2419200000)
ORDER BY (site, timestamp)
SETTINGS index_granularity = 1024, fsync_after_insert = 1
