CREATE MATERIALIZED VIEW IF NOT EXISTS risk_hourly_view TO risk_hourly AS
SELECT
    site,
    toUInt32(intDiv(timestamp, 3600000) * 3600) AS period,
    country_code,
    arrayJoin(arrayPushBack(findings, toUInt8(255))) AS finding,
    count() AS events
FROM events
GROUP BY site, period, country_code, finding
