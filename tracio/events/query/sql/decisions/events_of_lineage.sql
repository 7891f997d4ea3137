SELECT timestamp, suffix
FROM events
WHERE {%+ include "parts/visible.sql" %} AND visitor_id IN ({{ visitor_id }}) AND lineage = {{ lineage }}
    AND (timestamp, suffix) IN (
        SELECT timestamp, suffix
        FROM event_updates
        WHERE site = {{ site }} AND visitor_id IN ({{ visitor_id }}) AND field = 'linked_id'
    )
