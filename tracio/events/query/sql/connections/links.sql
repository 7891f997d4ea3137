{# The links of some visitors, of some accounts, or of all visitors that have several; the latest first.
   A link is confirmed if a backend set it after its last undoing, and has not retracted it. A browser's claim is version 0. #}
{% set wanted %}{%+ include "parts/visible.sql" %}{% if not claimed %} AND version > 0{% endif %}{% endset %}
SELECT
    visitor_id,
    linked_id,
    maxIf(changed_us, state != 1) > maxIf(changed_us, is_undoing) AS is_confirmed,
    countIf(state = 0) AS events,
    minIf(timestamp, state != 1) AS first_seen_at,
    maxIf(timestamp, state != 1) AS last_seen_at
FROM (
    SELECT
        visitor_id, linked_id, timestamp, argMax(is_retracted, version) AS state, min(version) AS first_us,
        max(version) AS changed_us, max(ip_address = '' AND is_retracted = 1) AS is_undoing
    FROM event_links
    WHERE {{ wanted | sql }}
    {% if kind == "account" %}
        AND linked_id IN {{ names }}
    {% elif kind == "visitor" %}
        AND visitor_id IN {{ names }} AND linked_id IN (
            SELECT value FROM event_updates
            WHERE site = {{ site }} AND visitor_id IN {{ names }} AND field IN ('linked_id', 'carried')
            {% if claimed %}
            UNION ALL
            SELECT linked_id AS value FROM events WHERE site = {{ site }} AND visitor_id IN {{ names }}
            {% endif %}
        )
    {% else %}
        AND cityHash64(visitor_id) IN (
            SELECT cityHash64(visitor_id) AS visitor FROM event_links
            WHERE {{ wanted | sql }}
            GROUP BY visitor
            HAVING min(cityHash64(linked_id)) != max(cityHash64(linked_id))
        )
    {% endif %}
    GROUP BY visitor_id, linked_id, timestamp, suffix
)
GROUP BY visitor_id, linked_id
HAVING is_confirmed{% if claimed %} OR countIf(state = 0 AND first_us = 0) > 0{% endif +%}
ORDER BY is_confirmed DESC, last_seen_at DESC
LIMIT {{ each }} BY {{ ("linked_id" if kind == "account" else "visitor_id") | sql }}
LIMIT {{ limit }}
