{# The values of one column that go with the most values of the other: visitors and linked IDs, either way round. #}
{% set in_period %}{%+ include "parts/visible.sql" %} AND timestamp >= {{ start }}{% endset %}
SELECT {{ subject }} AS subject, uniq({{ counted }}) AS partners, max(timestamp) AS last_seen_at,
    greatest(partners - uniqIf({{ counted }}, NOT attempt), 0) AS attempted
FROM (
    SELECT visitor_id, linked_id, timestamp, toUInt8(0) AS attempt
    FROM event_links
    WHERE {{ in_period | sql }} AND cityHash64(linked_id, visitor_id, timestamp, suffix) NOT IN (
        SELECT cityHash64(linked_id, visitor_id, timestamp, suffix) AS link
        FROM event_links
        WHERE {{ in_period | sql }} AND version > 0
            AND timestamp IN (SELECT timestamp FROM event_links WHERE {{ in_period | sql }} AND is_retracted = 1)
        GROUP BY link
        HAVING argMax(is_retracted, version) = 1
    )
    UNION ALL
    SELECT visitor_id, account, timestamp, toUInt8(1)
    FROM decisions
    WHERE {%+ include "parts/attempts.sql" %} AND timestamp >= {{ start }}
)
GROUP BY subject
HAVING partners > 1
ORDER BY partners DESC, last_seen_at DESC
LIMIT {{ limit }}
