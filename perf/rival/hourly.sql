CREATE MATERIALIZED VIEW go_hourly ENGINE = SummingMergeTree ORDER BY (hour, found) AS
SELECT intDiv(timestamp, 3600000) AS hour, found, count() AS events FROM go_events GROUP BY hour, found
