{%+ include "parts/visible.sql" %} AND timestamp BETWEEN {{ start }} AND {{ end }}
{% if column == "address" %} AND (day, address) IN {{ address_days }}{% else %} AND {{ column }} IN {{ subjects }}{% endif %}
