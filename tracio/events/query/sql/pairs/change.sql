{# Retracts the chosen rows that hold. With `to`, it gives that visitor copies, which no later change of its own yields to. #}
INSERT INTO pairs (site, account, visitor_id, timestamp, suffix, storage, state, version)
SELECT
    {{ site }}, account, {%+ if to %}{{ to }}{% else %}visitor_id{% endif %}, timestamp, suffix, storage,
    {%+ if to %}latest, changed_us{% else %}{{ State.RETRACTED.value }}, greatest({{ version }}, changed_us + 1){% endif +%}
FROM ({% include "pairs/latest.sql" %})
WHERE latest != {{ State.RETRACTED.value }}
