SELECT label, author, note, timestamp AS labelled_at, by_verdict
FROM labels
WHERE {%+ include "parts/visible_labels.sql" %} AND linked_id IN ({{ linked_id }})
ORDER BY timestamp
