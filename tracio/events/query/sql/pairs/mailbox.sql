{# The mailbox that a decision gave, unless it named another account. #}
SELECT mailbox
FROM decisions
WHERE {%+ include "parts/visible_decisions.sql" %} AND decided_us BETWEEN {{ start * 1000 }} AND {{ end * 1000 }}
    AND timestamp = {{ key.timestamp }} AND suffix = {{ key.suffix }} AND account_digest IN (0, {{ account }})
    AND mailbox != 0 AND notEmpty(inputs)
LIMIT 1
