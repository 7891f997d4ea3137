{# Events by visitor and by the text in one tag. Tags that a backend has set replace the browser's. #}
{% set wanted %}
{%+ include "parts/visible.sql" %} AND timestamp >= {{ start }} AND visitor_id >= {{ first }} AND visitor_id < {{ next }}
{% endset %}
SELECT visitor_id, other_id, count() AS events
FROM (
    SELECT visitor_id, argMax(found, version) AS other_id
    FROM (
        SELECT visitor_id, timestamp, suffix, JSONExtractString(tags, {{ tag }}) AS found, toUInt64(0) AS version
        FROM events
        WHERE {{ wanted | sql }} AND found != ''
        UNION ALL
        SELECT visitor_id, timestamp, suffix, JSONExtractString(value, {{ tag }}) AS found, version
        FROM event_updates
        WHERE {{ wanted | sql }} AND field = 'tags'
    )
    GROUP BY visitor_id, timestamp, suffix
)
WHERE other_id != ''
GROUP BY visitor_id, other_id
