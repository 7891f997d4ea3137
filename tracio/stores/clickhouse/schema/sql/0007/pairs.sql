{# tracio/decisions/pair_table.py explains it, and `PairState` the states. #}
CREATE TABLE IF NOT EXISTS {{ name }} (
    site UInt32,
    account UInt64,
    visitor_id FixedString(20),
    timestamp UInt64,
    suffix UInt32,
    storage UInt64,
    state UInt8,
    version UInt64,
    INDEX by_visitor visitor_id TYPE bloom_filter(0.001) GRANULARITY 1
)
ENGINE = {{ engine("MergeTree") }}
PARTITION BY intDiv(timestamp, 2419200000)
ORDER BY (site, account)
SETTINGS index_granularity = 1024, fsync_after_insert = 1{% include "parts/deduplicated.sql" %}
