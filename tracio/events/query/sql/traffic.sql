SELECT period, `match`, sum(events) AS total, sum(degraded_events) AS degraded, sum(replayed_events) AS replayed
FROM {{ table }}
WHERE site = {{ site }} AND period >= {{ first_period }}
GROUP BY period, `match`
