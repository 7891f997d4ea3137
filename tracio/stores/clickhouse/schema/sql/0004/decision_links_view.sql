{# A confirming decision leaves the rows that setting the event's linked ID would. #}
CREATE MATERIALIZED VIEW IF NOT EXISTS {{ name }} TO {{ stored("event_links") }} AS
SELECT
    site,
    arrayJoin(if(replaced_claim = '', [account], [account, replaced_claim])) AS linked_id,
    timestamp,
    suffix,
    visitor_id,
    ip_address,
    decided_us AS version,
    toUInt8(linked_id != account) AS is_retracted
FROM {{ stored("decisions") }}
WHERE confirmed
