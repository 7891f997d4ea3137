{# Runs at every start, so each statement is idempotent. One set of columns serves old and modern servers. #}
{% set deduplicated = (", non_replicated_deduplication_window = 1000" if modern else "") | sql %}
CREATE TABLE IF NOT EXISTS events (
{% for name, type in columns %}
    `{{ name }}` {{ type }}{% if not loop.last %},{% endif +%}
{% endfor %}
)
ENGINE = MergeTree
PARTITION BY intDiv(timestamp, 604800000)
ORDER BY (visitor_id, timestamp)
SETTINGS index_granularity = 1024{{ deduplicated }}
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
