{# Runs at every start, so each statement is idempotent. One set of columns serves old and modern servers. #}
{% set deduplicated = (", non_replicated_deduplication_window = " ~ window if modern else "") | sql %}
{# A look-up opens each part and decompresses a block of each column. So blocks are small, and a week that has
   been quiet for a day is merged into one part. #}
{% set for_lookups = (
    ", min_compress_block_size = 8192, min_age_to_force_merge_seconds = 86400, min_age_to_force_merge_on_partition_only = 1"
    if modern else ""
) | sql %}
CREATE TABLE IF NOT EXISTS events (
{% for name, type in columns %}
    `{{ name }}` {{ type }}{% if not loop.last %},{% endif +%}
{% endfor %}
)
ENGINE = MergeTree
PARTITION BY intDiv(timestamp, 604800000)
ORDER BY (visitor_id, timestamp)
SETTINGS index_granularity = 1024{{ for_lookups }}{{ deduplicated }}
{% for table, seconds in (("events_hourly" | sql, 3600), ("events_daily" | sql, 86400)) %}
;
{# Counts alone, with no visitor in them, so that erasure and retention need not touch them. #}
CREATE TABLE IF NOT EXISTS {{ table }} (
    site UInt32,
    period UInt32,
    `match` {{ dict(columns)["match"] }},
    events UInt64,
    degraded_events UInt64,
    replayed_events UInt64
)
ENGINE = SummingMergeTree
ORDER BY (site, period, `match`)
SETTINGS index_granularity = 8192{{ deduplicated }}
;
CREATE MATERIALIZED VIEW IF NOT EXISTS {{ table }}_view TO {{ table }} AS
SELECT
    site,
    toUInt32(intDiv(timestamp, {{ seconds * 1000 }}) * {{ seconds }}) AS period,
    `match`,
    count() AS events,
    sum(degraded) AS degraded_events,
    sum(replayed) AS replayed_events
FROM events
GROUP BY site, period, `match`
{% endfor %}
;
{# Finds events by address, and by time alone: `events` is sorted by visitor, and can do neither. #}
CREATE TABLE IF NOT EXISTS event_addresses (
    site UInt32,
    day UInt16,
    address FixedString(16),
    timestamp UInt64,
    suffix UInt32,
    visitor_id FixedString(20)
)
ENGINE = MergeTree
PARTITION BY intDiv(timestamp, 604800000)
ORDER BY (site, day, address)
SETTINGS index_granularity = 1024{{ for_lookups }}{{ deduplicated }}
;
CREATE MATERIALIZED VIEW IF NOT EXISTS event_addresses_view TO event_addresses AS
SELECT
    site,
    toUInt16(intDiv(timestamp, 86400000)) AS day,
    {%+ include "parts/address.sql" %} AS address,
    timestamp,
    suffix,
    visitor_id
FROM events
;
{# Finds events by linked ID. A browser's claim is version 0; an update adds rows that confirm or retract. #}
CREATE TABLE IF NOT EXISTS event_links (
    site UInt32,
    linked_id String,
    timestamp UInt64,
    suffix UInt32,
    visitor_id FixedString(20),
    ip_address String,
    version UInt64,
    is_retracted UInt8
)
ENGINE = MergeTree
PARTITION BY intDiv(timestamp, 604800000)
ORDER BY (site, linked_id)
SETTINGS index_granularity = 1024{{ for_lookups }}{{ deduplicated }}
;
CREATE MATERIALIZED VIEW IF NOT EXISTS event_links_view TO event_links AS
SELECT site, linked_id, timestamp, suffix, visitor_id, ip_address, toUInt64(0) AS version, toUInt8(0) AS is_retracted
FROM events
WHERE linked_id != ''
;
{# What backends have set, a row per field. The highest version holds. #}
CREATE TABLE IF NOT EXISTS event_updates (
    site UInt32,
    visitor_id FixedString(20),
    timestamp UInt64,
    suffix UInt32,
    field String,
    value String,
    version UInt64
)
ENGINE = MergeTree
PARTITION BY intDiv(timestamp, 604800000)
ORDER BY (visitor_id, timestamp)
SETTINGS index_granularity = 1024
