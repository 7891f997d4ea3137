{# The reviews that have a verdict, or whose account the backend has confirmed since. #}
SELECT timestamp, suffix
FROM event_updates
WHERE site = {{ site }} AND timestamp IN (SELECT timestamp FROM decisions WHERE site = {{ site }} AND decision = 'review')
    AND field IN ('review', 'linked_id', 'passed') AND notEmpty(value)
