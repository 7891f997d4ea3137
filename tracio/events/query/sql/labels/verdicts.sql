SELECT timestamp, suffix, JSONExtractString(argMax(value, version), 'verdict') AS latest
FROM event_updates
WHERE site = {{ site }} AND field = 'review'
GROUP BY timestamp, suffix
