{# The latest word on each link between a visitor and these accounts, undoings among them. #}
SELECT
    linked_id, timestamp, suffix, argMax(is_retracted, version) AS state, max(version) AS changed_us,
    max(ip_address = '' AND is_retracted = 1) AS is_undoing
FROM event_links
WHERE {%+ include "parts/visible.sql" %} AND linked_id IN {{ linked_ids }} AND visitor_id IN ({{ visitor_id }})
    AND version > 0
GROUP BY linked_id, timestamp, suffix
