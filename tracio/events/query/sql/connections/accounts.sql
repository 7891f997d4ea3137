{# The accounts with some text in their name: those of events, or those that decisions named. #}
SELECT name, max(timestamp) AS last_seen_at
FROM (
    SELECT linked_id AS name, timestamp
    FROM event_links
    WHERE {%+ include "parts/visible.sql" %} AND is_retracted = 0 AND positionCaseInsensitiveUTF8(linked_id, {{ part }}) > 0
    UNION ALL
    SELECT account AS name, timestamp
    FROM decisions
    WHERE {%+ include "parts/visible_decisions.sql" %} AND NOT confirmed AND positionCaseInsensitiveUTF8(account, {{ part }}) > 0
)
WHERE name > {{ after }}
GROUP BY name
ORDER BY name
LIMIT {{ limit }}
