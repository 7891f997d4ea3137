SELECT
    account,
    visitor_id,
    storage,
    minIf(timestamp, latest != {{ State.RETRACTED.value }}) AS first_at,
    maxIf(timestamp, latest != {{ State.RETRACTED.value }}) AS paired_at,
    maxIf(timestamp, latest = {{ State.TRUSTED.value }}) AS trusted_at,
    maxIf(timestamp, latest = {{ State.PROVISIONAL.value }}) AS provisional_at,
    max(timestamp) AS touched_at,
    min(first_us) AS earliest_us,
    minIf(changed_us, latest = {{ State.PROVISIONAL.value }}) AS provisional_us,
    maxIf(changed_us, latest IN ({{ State.FRAUD.value }}, {{ State.LEGITIMATE.value }})) AS labelled_us,
    argMax(latest = {{ State.FRAUD.value }}, changed_us) AS is_fraud
FROM ({% include "pairs/latest.sql" %})
GROUP BY account, visitor_id, storage
