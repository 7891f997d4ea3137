SELECT DISTINCT _part AS part FROM {{ table | sql }} WHERE {%+ include "parts/doomed.sql" %}
