{# A link holds unless it was retracted, or its pair undone later by a retracted row that has no address. #}
SELECT linked_id, visitor_id, timestamp, suffix, changed_us, holds, visitor_ids FROM (
    SELECT
        linked_id, visitor_id, timestamp, suffix, changed_us, is_undoing,
        state != 1 AND changed_us > maxIf(changed_us, is_undoing) OVER (PARTITION BY linked_id, visitor_id) AS holds,
        if(state = 2, groupUniqArray(100)(toString(visitor_id)) OVER (PARTITION BY linked_id), [toString(visitor_id)])
            AS visitor_ids
    FROM (
        SELECT
            linked_id, visitor_id, timestamp, suffix, argMax(is_retracted, version) AS state, max(version) AS changed_us,
            max(ip_address = '' AND is_retracted = 1) AS is_undoing
        FROM event_links
        WHERE site = {{ site }} AND linked_id IN {{ names }} AND version > 0
        GROUP BY linked_id, visitor_id, timestamp, suffix
    )
)
WHERE NOT is_undoing AND changed_us > {{ since_us }} AND changed_us < {{ until_us }}
    AND (timestamp, suffix) NOT IN (SELECT timestamp, suffix FROM pairs WHERE site = {{ site }} AND account IN {{ numbers }})
