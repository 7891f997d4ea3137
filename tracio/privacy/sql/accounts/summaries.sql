{# The rows by which events show the decisions that named the accounts, and the verdicts on those that had no event. #}
{% set own = accounts.named("account", "decided_us") %}
SELECT DISTINCT timestamp, cityHash64(timestamp, version) AS hash
FROM event_updates
WHERE site = {{ site }}
    AND (
        (timestamp, version) IN (SELECT timestamp, decided_us FROM decisions WHERE {{ own }})
        OR startsWith(visitor_id, '-') AND (timestamp, suffix) IN (SELECT timestamp, suffix FROM decisions WHERE {{ own }})
    )
ORDER BY timestamp
LIMIT {{ limit }}
