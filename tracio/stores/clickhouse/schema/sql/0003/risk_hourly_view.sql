CREATE MATERIALIZED VIEW IF NOT EXISTS {{ name }} TO {{ stored("risk_hourly") }} AS
SELECT
    site,
    toUInt32(intDiv(timestamp, 3600000) * 3600) AS period,
    country_code,
    arrayJoin(arrayPushBack(findings, toUInt8(255))) AS finding,
    count() AS events
FROM {{ stored("events") }}
GROUP BY site, period, country_code, finding
