{# The rows by which events show the decisions that named the accounts. #}
SELECT site, timestamp, version
FROM event_updates
WHERE (site, timestamp, version) IN (SELECT site, timestamp, decided_us FROM decisions WHERE {{ named | sql }})
LIMIT {{ limit }}
