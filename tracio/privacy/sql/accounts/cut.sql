{% set column = text.column | sql %}
{% set among %}cityHash64(visitor_id, {{ column }}), {{ cuts | array }}{% endset %}
concat(
    substring({{ column }}, 1, transform({{ among | sql }}, {{ cuts.values() | map(attribute="start") | array }}, 0)),
    {{ replacement }},
    substring({{ column }}, transform({{ among | sql }}, {{ cuts.values() | map(attribute="end") | array }}, 0) + 1)
)
