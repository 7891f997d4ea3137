{# A finding's events in all countries, and a country's events. #}
SELECT finding, if(finding = {{ every_event }}, country_code, '') AS country, sum(events) AS total
FROM risk_hourly
WHERE site = {{ site }} AND period >= {{ first_period }}
GROUP BY finding, country
