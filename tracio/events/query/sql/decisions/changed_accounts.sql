{# The accounts whose pairs a backend has changed since some time, a page at a time. #}
SELECT DISTINCT linked_id
FROM event_links
WHERE site = {{ site }} AND timestamp >= {{ oldest }} AND linked_id > {{ after }} AND version > {{ since_us }}
ORDER BY linked_id
LIMIT {{ limit }}
