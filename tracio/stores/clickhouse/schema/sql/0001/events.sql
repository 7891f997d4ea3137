CREATE TABLE IF NOT EXISTS {{ name }} (
    `site` UInt32,
    `visitor_id` FixedString(20),
    `timestamp` UInt64,
    `suffix` UInt32,
    `match` Enum8('new' = 1, 'token' = 2, 'hardware' = 3, 'software' = 4),
    `confidence` Float32,
    `first_seen_at` UInt64,
    `last_seen_at` UInt64,
    `lineage` UInt64,
    `joined` Enum8('new' = 1, 'token' = 2, 'hardware' = 3, 'software' = 4),
    `degraded` UInt8,
    `replayed` UInt8,
    `crowd` UInt8,
    `agreed` UInt64,
    `changed` UInt64,
    `candidate_confidence` Float32,
    `candidate_id` String,
    `reasons` String,
    `screen_width` UInt16,
    `screen_height` UInt16,
    `ip_address` String,
    `linked_id` String,
    `tags` String,
    `url` String,
    `user_agent` String,
    `os_version` String,
    `model` String,
    `gpu_renderer` String,
    `timezone` String
)
ENGINE = {{ engine("MergeTree") }}
PARTITION BY intDiv(timestamp, 604800000)
ORDER BY (visitor_id, timestamp)
SETTINGS index_granularity = 1024{% include "parts/for_lookups.sql" %}{% include "parts/deduplicated.sql" %}
