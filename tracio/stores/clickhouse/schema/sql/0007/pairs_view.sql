{# A decision leaves a row for its pair, and one that says that its account has become known, with its mailbox. #}
CREATE MATERIALIZED VIEW IF NOT EXISTS {{ name }} TO {{ stored("pairs") }} AS
SELECT
    site,
    account_digest AS account,
    if(state = 1, toFixedString('--------------------', 20), decided.visitor_id) AS visitor_id,
    if(state = 1, toUInt64(4102444800000), decided.timestamp) AS timestamp,
    if(state = 1, toUInt32(0), decided.suffix) AS suffix,
    if(state = 1, decided.mailbox, decided.storage) AS storage,
    state,
    decided_us AS version
FROM {{ stored("decisions") }} AS decided
ARRAY JOIN [pairing, makes_known] AS state
WHERE state != 0
