{%+ include "parts/visible.sql" %} AND timestamp BETWEEN {{ start }} AND {{ end }}
{% if filters.visitor_id %} AND visitor_id IN ({{ filters.visitor_id }}){% endif %}
