SELECT visitor_id, max(suspect_score) AS score, groupUniqArrayArray(related) AS relations
FROM events
WHERE {%+ include "parts/visible.sql" %} AND timestamp >= {{ start }} AND visitor_id IN {{ visitor_ids }}
    AND (suspect_score > 0 OR notEmpty(related))
GROUP BY visitor_id
