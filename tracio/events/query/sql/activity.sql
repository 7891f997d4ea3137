{# The rows that velocity counts, if they are few. Planning a query this plain takes a third of the time. #}
{% if column == "address" %}
SELECT hex(address) AS subject, visitor_id, timestamp, suffix FROM event_addresses
{% elif column == "linked_id" %}
SELECT linked_id AS subject, visitor_id, timestamp, suffix, ip_address AS ip, version, is_retracted FROM event_links
{% else %}
SELECT visitor_id, timestamp, suffix, ip_address AS ip, linked_id AS link, country_code AS country FROM events
{% endif %}
WHERE {%+ include "parts/activity.sql" +%}
LIMIT {{ limit }}
