CREATE MATERIALIZED VIEW IF NOT EXISTS {{ name }} TO {{ stored(table) }} AS
SELECT
    site,
    toUInt32(intDiv(timestamp, {{ seconds * 1000 }}) * {{ seconds }}) AS period,
    `match`,
    count() AS events,
    sum(degraded) AS degraded_events,
    sum(replayed) AS replayed_events
FROM {{ stored("events") }}
GROUP BY site, period, `match`
