SELECT DISTINCT linked_id
FROM event_links
WHERE site = {{ site }} AND linked_id > {{ after }} AND version > {{ since_us }} AND version < {{ until_us }}
ORDER BY linked_id
LIMIT {{ limit }}
