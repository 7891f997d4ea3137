{# The values that may mention one of the accounts, a page at a time. #}
{% set column = text.column | sql %}
SELECT cityHash64(visitor_id, {{ column }}) AS hash, hex(any({{ column }})) AS hex, min({{ text.stored_ms | sql }}) AS stored_ms
FROM {{ text.table | sql }}
WHERE site = {{ site }} AND {{ text.rows | sql }} AND notEmpty({{ column }}) AND {{ text.stored_ms | sql }} <= {{ erased.latest_ms }}
{% if not text.is_by_a_person %}
    AND (
        visitor_id IN (SELECT visitor_id FROM event_links WHERE {{ accounts.named("linked_id") }})
        OR visitor_id IN (SELECT visitor_id FROM decisions WHERE {{ accounts.named("account", "decided_us") }})
        OR (position({{ column }}, '@') OR position({{ column }}, '%40')) AND arrayExists(
            found -> cityHash64(found) IN {{ erased.until_by_hash }} OR cityHash64(lower(found)) IN {{ erased.until_by_hash }},
            extractAll(decodeURLComponent({{ column }}), '[A-Za-z0-9._+-]+@[A-Za-z0-9.-]*[A-Za-z0-9]')
        )
    )
    AND (timestamp, suffix) NOT IN ({{ accounts.own_events() }})
{% endif %}
GROUP BY hash
HAVING hash > {{ after }}
ORDER BY hash
LIMIT {{ limit }}
