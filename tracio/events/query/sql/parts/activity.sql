{%+ include "parts/visible.sql" %} AND timestamp BETWEEN {{ start }} AND {{ end }}
{% if column == "address" %} AND day IN {{ days }}{% endif %} AND {{ column }} IN {{ subjects }}
