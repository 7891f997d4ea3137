{# The rows by which pairs were undone, or moved by a split. #}
INSERT INTO FUNCTION file({{ file }}, 'Native')
SELECT {% include "parts/columns.sql" +%}
FROM {{ table | sql }}
WHERE {%+ include "parts/changes_pair.sql" +%}
