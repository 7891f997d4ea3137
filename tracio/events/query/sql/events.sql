{# msgspec reads bytes from base64. #}
SELECT
{% for column in columns %}
    {% set name = ("`" ~ column.name ~ "`") | sql %}
    {% if column.item_type.__name__ == "bytes" %}base64Encode({{ name }}) AS {% endif %}
    {{- name }}{% if not loop.last %},{% endif +%}
{% endfor %}
FROM events
WHERE {%+ include "parts/visible.sql" %} AND visitor_id IN {{ visitor_ids }} AND timestamp IN {{ timestamps }}
