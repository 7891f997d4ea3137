SELECT visitor_id, timestamp, suffix, field, value, version
FROM event_updates
WHERE site = {{ site }} AND visitor_id IN {{ visitor_ids }}
{% if timestamps %}
    AND timestamp IN {{ timestamps }}
{% else %}
    AND timestamp BETWEEN {{ start }} AND {{ end }}
LIMIT {{ limit }}
{% endif %}
