INSERT INTO event_updates (site, visitor_id, timestamp, suffix, field, value, version)
{% for field, value in fields.items() %}
SELECT
    toUInt32({{ site }}), toFixedString({{ key.visitor_id }}, 20), toUInt64({{ key.timestamp }}),
    toUInt32({{ key.suffix }}), {{ field }} AS field, {{ value }} AS value, toUInt64({{ version }}) AS version
{% if not loop.last %}UNION ALL{% endif +%}
{% endfor %}
