{# The keys of matching events, from the narrowest table that can tell. #}
{% set by_link, by_flag = filters.linked_id is not none, filters.suspect is not none %}
{% set needs_rows = filters.visitor_id or filters.candidate_id or filters.url or filters.origin or filters.risk
    or filters.decision or (filters.addresses and (by_link or by_flag)) %}
SELECT visitor_id, timestamp, suffix
{% if needs_rows %}
FROM events
WHERE {%+ include "parts/in_range.sql" +%}
    {% if filters.candidate_id %} AND candidate_id IN ({{ filters.candidate_id }}){% endif +%}
    {% if filters.url %} AND url IN {{ filters.urls }}{% endif +%}
    {% if filters.origin %}
    AND substring(concat(url, '/'), 1, {{ filters.origin | length + 1 }})
        IN ({{ filters.origin ~ "/" }}, {{ filters.origin ~ "?" }}, {{ filters.origin ~ "#" }})
    {% endif %}
    {% if filters.addresses %}
    AND {%+ include "parts/address.sql" %} {%+ include "parts/in_addresses.sql" +%}
    {% endif %}
    {% if filters.decision %}
    AND (visitor_id, timestamp, suffix) IN (
        SELECT visitor_id, timestamp, suffix FROM decisions
        WHERE {%+ include "parts/in_range.sql" %} AND decided_us >= {{ (start - 60000) * 1000 }} AND decision = {{ filters.decision }}
    )
    {% endif %}
    {% if filters.risk %}{%+ include "parts/risk.sql" +%}{% endif +%}
    {% if by_link %} AND (visitor_id, timestamp, suffix) IN ({% include "parts/linked.sql" %}){% endif +%}
    {% if by_flag %} AND (visitor_id, timestamp, suffix) IN ({% include "parts/suspected.sql" %}){% endif +%}
{% elif by_link %}
FROM ({% include "parts/linked.sql" %})
WHERE {% if by_flag %}(visitor_id, timestamp, suffix) IN ({% include "parts/suspected.sql" %}){% else %}1{% endif +%}
{% elif by_flag %}
FROM ({% include "parts/suspected.sql" %})
WHERE 1
{% else %}
FROM event_addresses
WHERE {%+ include "parts/in_range.sql" %} AND day BETWEEN {{ start // 86400000 }} AND {{ end // 86400000 }}
    {% if filters.addresses %} AND address {%+ include "parts/in_addresses.sql" %}{% endif +%}
{% endif %}
{% set beyond, order = (">" if oldest_first else "<") | sql, ("ASC" if oldest_first else "DESC") | sql %}
{% if after %}
    AND (timestamp {{ beyond }} {{ after.timestamp }} OR timestamp = {{ after.timestamp }} AND (
        suffix {{ beyond }} {{ after.suffix }}
        OR suffix = {{ after.suffix }} AND visitor_id {{ beyond }} {{ after.visitor_id }}
    ))
{% endif %}
ORDER BY timestamp {{ order }}, suffix {{ order }}, visitor_id {{ order }}
LIMIT {{ limit }}
