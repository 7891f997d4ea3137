{# Shows a decision on its event. A retried insert may add a row twice, which changes nothing. #}
CREATE MATERIALIZED VIEW IF NOT EXISTS {{ name }} TO {{ stored("event_updates") }} AS
SELECT
    site,
    visitor_id,
    timestamp,
    suffix,
    arrayJoin(if(confirmed, ['decision', 'linked_id'], [if(first_use, 'decision', 'refusal')])) AS field,
    if(field = 'linked_id', account, summary) AS value,
    decided_us AS version
FROM {{ stored("decisions") }}
