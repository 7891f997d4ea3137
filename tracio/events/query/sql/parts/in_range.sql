{%+ include "parts/visible.sql" %} AND timestamp BETWEEN {{ start }} AND {{ end }}
{% if filters.visitor_id %} AND visitor_id = {{ filters.visitor_id }}{% endif %}
