{# Events by country and finding. The finding 255 stands for every event. #}
CREATE TABLE IF NOT EXISTS {{ name }} (
    site UInt32,
    period UInt32,
    country_code String,
    finding UInt8,
    events UInt64
)
ENGINE = {{ engine("SummingMergeTree") }}
ORDER BY (site, period, country_code, finding)
SETTINGS index_granularity = 8192{% include "parts/deduplicated.sql" %}
