{# The former visitor's links that have a row in `pairs` which holds, and whether that row is of the chosen storage. #}
SELECT linked_id, timestamp, suffix, changed_us, storage = {{ chosen.storage }} AS is_chosen
FROM (
    SELECT linked_id, timestamp, suffix
    FROM event_links
    WHERE {%+ include "parts/visible.sql" %} AND visitor_id IN ({{ chosen.visitor_id }}) AND version > 0
    GROUP BY linked_id, timestamp, suffix
    HAVING argMax(is_retracted, version) != 1
) AS links
JOIN (
    {% with chosen = {"visitor_id": chosen.visitor_id} %}
    SELECT timestamp, suffix, storage, changed_us FROM ({% include "pairs/latest.sql" %})
    WHERE latest != {{ State.RETRACTED.value }}
    {% endwith %}
) AS holding USING (timestamp, suffix)
