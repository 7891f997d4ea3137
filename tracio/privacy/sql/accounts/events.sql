SELECT timestamp, cityHash64(timestamp, suffix) AS hash
FROM ({{ accounts.own_events() }})
ORDER BY timestamp
LIMIT {{ limit }}
