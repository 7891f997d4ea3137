{# The visitors that have one of these linked IDs in a decision, on an event, or by a split. #}
SELECT DISTINCT linked_id, visitor_id
FROM (
    SELECT account AS linked_id, visitor_id
    FROM decisions
    WHERE {%+ include "parts/visible_decisions.sql" %} AND account IN {{ linked_ids }} AND visitor_id != {{ no_visitor }}
    UNION ALL
    SELECT linked_id, visitor_id
    FROM event_links
    WHERE {%+ include "parts/visible.sql" %} AND linked_id IN {{ linked_ids }}
    GROUP BY linked_id, visitor_id, timestamp, suffix
    HAVING argMax(is_retracted, version) = 0 OR max(is_retracted) = 2
)
LIMIT {{ each }} BY linked_id
