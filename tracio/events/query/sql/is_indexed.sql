{# One insert fills `events` and its side tables, but not at one instant. #}
{% set same_event %}
site = {{ site }} AND visitor_id IN ({{ key.visitor_id }}) AND timestamp = {{ key.timestamp }} AND suffix = {{ key.suffix }}
{% endset %}
SELECT count() > 0
    {% if linked_id %}
    AND (SELECT count() FROM event_links WHERE {{ same_event | sql }} AND linked_id IN ({{ linked_id }})) > 0
    {% endif %}
    AS is_indexed
FROM event_addresses
WHERE {{ same_event | sql }} AND day = {{ key.timestamp // 86400000 }} AND address IN ({{ address }})
