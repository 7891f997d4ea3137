{# A pair holds if some event's link was set after its last undoing, and has not been retracted.
   An undoing is a retracted row that belongs to no event, and so has no address. For is_retracted = 2, see carry_pair.sql. #}
SELECT
    linked_id,
    visitor_id,
    maxIf(changed_us, retracted = 0) > maxIf(changed_us, is_undoing) AS is_confirmed,
    maxIf(timestamp, retracted = 0) AS confirmed_at,
    max(timestamp) AS touched_at
FROM (
    SELECT
        linked_id, visitor_id, timestamp, argMax(is_retracted, version) = 1 AS retracted,
        max(version) AS changed_us, max(ip_address = '' AND is_retracted = 1) AS is_undoing
    FROM event_links
    WHERE site = {{ site }} AND timestamp >= {{ oldest }} AND linked_id IN {{ linked_ids }} AND version > 0
        {% if erased_accounts %}AND NOT {{ erased_accounts.named("linked_id", "version") }}{% endif +%}
        {% if visitor_id %}AND visitor_id IN ({{ visitor_id }}){% endif +%}
    GROUP BY linked_id, visitor_id, timestamp, suffix
)
GROUP BY linked_id, visitor_id
HAVING max(changed_us) > {{ since_us }}
