{# The rows by which events show the decisions that named the accounts. #}
SELECT DISTINCT timestamp, cityHash64(timestamp, version) AS hash
FROM event_updates
WHERE site = {{ site }}
    AND (timestamp, version) IN (SELECT timestamp, decided_us FROM decisions WHERE {{ accounts.named("account", "decided_us") }})
ORDER BY timestamp
LIMIT {{ limit }}
