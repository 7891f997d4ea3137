{# Counts alone, with no visitor in them, so that erasure and retention need not touch them. #}
CREATE TABLE IF NOT EXISTS {{ name }} (
    site UInt32,
    period UInt32,
    `match` Enum8('new' = 1, 'token' = 2, 'hardware' = 3, 'software' = 4),
    events UInt64,
    degraded_events UInt64,
    replayed_events UInt64
)
ENGINE = {{ engine("SummingMergeTree") }}
ORDER BY (site, period, `match`)
SETTINGS index_granularity = 8192{% include "parts/deduplicated.sql" %}
