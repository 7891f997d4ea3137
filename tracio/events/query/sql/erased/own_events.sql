{# The events that still had one of the accounts as their linked ID, and the rows by which a split has carried one. #}
SELECT timestamp, suffix
FROM (
    SELECT linked_id, timestamp, suffix, version, is_retracted, {{ accounts.erased_at("linked_id") }} AS erased_at
    FROM event_links
    WHERE site = {{ site }} AND timestamp BETWEEN {{ span[0] }} AND {{ span[1] }} AND timestamp <= erased_at
)
GROUP BY linked_id, timestamp, suffix
HAVING argMax(is_retracted, version) != 1 AND max(version) <= any(erased_at) * 1000
