{# A visitor's or an account's events over the whole retention, by place, by finding or by relation. #}
SELECT
    {% if by == "place" %}[city_name, if(country_name = '', country_code, country_name), asn_name]
    {% elif by == "finding" %}[toString(arrayJoin(findings))]
    {% else %}[arrayJoin(related)]{% endif %} AS about,
    uniqExact(timestamp, suffix) AS total,
    min(timestamp) AS first_seen_at,
    max(timestamp) AS last_seen_at
FROM events
WHERE {%+ include "parts/in_range.sql" +%}
    {% if filters.linked_id %} AND (visitor_id, timestamp, suffix) IN ({% include "parts/linked.sql" %}){% endif +%}
GROUP BY about
ORDER BY total DESC, last_seen_at DESC
LIMIT {{ limit }}
