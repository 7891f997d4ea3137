SELECT linked_id, argMax(label, timestamp) AS latest
FROM labels
WHERE {%+ include "parts/visible_labels.sql" +%}
GROUP BY linked_id
