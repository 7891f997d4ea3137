SELECT 1 AS found FROM {{ table | sql }} WHERE {%+ include "parts/doomed.sql" %} LIMIT 1
