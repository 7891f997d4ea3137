{# The mailboxes and facts that came with the accounts' decisions, as JSON. #}
SELECT DISTINCT concat(
    '{"email":', coalesce(nullIf(JSONExtractRaw(inputs, 'email'), ''), 'null'),
    ',"facts":', coalesce(nullIf(JSONExtractRaw(inputs, 'facts'), ''), 'null'), '}'
) AS given
FROM decisions
WHERE {%+ include "parts/visible_decisions.sql" %} AND account IN {{ accounts }} AND given > {{ after }}
ORDER BY given
LIMIT {{ limit }}
