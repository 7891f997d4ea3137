INSERT INTO {{ table | sql }} ({% include "parts/columns.sql" %})
SELECT * FROM file({{ file }}, 'Native')
WHERE (site, visitor_id, version) NOT IN (
    SELECT site, visitor_id, version FROM {{ table | sql }} WHERE {%+ include "parts/changes_pair.sql" +%}
)
