{# The links of some visitors, of some accounts, or of all visitors that have several; the latest first.
   A link is confirmed if a backend set it after its last undoing, and has not retracted it. A browser's claim is version 0.
   An event that was only attempted has the state of one that was retracted. #}
{% set wanted %}{%+ include "parts/visible.sql" %}{% if not claimed %} AND version > 0{% endif %}{% endset %}
{% if not kind %}
{# A value is worked out once, and a subquery at each use. #}
WITH (SELECT groupArray(visitor) FROM (
    SELECT visitor
    FROM (
        SELECT cityHash64(visitor_id) AS visitor, cityHash64(linked_id) AS name FROM event_links WHERE {{ wanted | sql }}
        {% if attempted %}
        UNION ALL
        SELECT cityHash64(visitor_id) AS visitor, cityHash64(account) AS name FROM decisions WHERE {%+ include "parts/attempts.sql" +%}
        {% endif %}
    )
    GROUP BY visitor
    HAVING min(name) != max(name)
)) AS shared
{% endif %}
SELECT
    visitor_id,
    linked_id,
    maxIf(changed_us, state != 1) > maxIf(changed_us, is_undoing) AS is_confirmed,
    countIf(state = 0) AS events,
    minIf(timestamp, state != 1 OR is_attempt) AS first_seen_at,
    maxIf(timestamp, state != 1 OR is_attempt) AS last_seen_at,
    countIf(is_attempt) AS attempts
FROM (
    SELECT
        visitor_id, linked_id, timestamp, if(min(attempt), 1, argMaxIf(is_retracted, version, NOT attempt)) AS state,
        minIf(version, NOT attempt) AS first_us, max(version) AS changed_us, max(undoing) AS is_undoing,
        max(attempt) AS is_attempt
    FROM (
        SELECT
            visitor_id, linked_id, timestamp, suffix, version, is_retracted, ip_address = '' AND is_retracted = 1 AS undoing,
            toUInt8(0) AS attempt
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
            AND cityHash64(visitor_id) IN (SELECT arrayJoin(shared))
        {% endif %}
        {% if attempted %}
        UNION ALL
        SELECT visitor_id, account, timestamp, suffix, toUInt64(0), toUInt8(0), toUInt8(0), toUInt8(1)
        FROM decisions
        WHERE {%+ include "parts/attempts.sql" +%}
            AND {%+ if kind %}{{ ("account" if kind == "account" else "visitor_id") | sql }} IN {{ names }}{% else %}cityHash64(visitor_id) IN (SELECT arrayJoin(shared)){% endif +%}
        {% endif %}
    )
    GROUP BY visitor_id, linked_id, timestamp, suffix
)
GROUP BY visitor_id, linked_id
HAVING is_confirmed OR attempts > 0{% if claimed %} OR countIf(state = 0 AND first_us = 0) > 0{% endif +%}
ORDER BY is_confirmed DESC, last_seen_at DESC
LIMIT {{ each }} BY {{ ("linked_id" if kind == "account" else "visitor_id") | sql }}
LIMIT {{ limit }}
