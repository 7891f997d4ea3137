{# Simulated decisions for perf/queries.py: on one in four of the events that have an account, and on all of the ring's. #}
INSERT INTO decisions (
    site, visitor_id, timestamp, suffix, decided_us, decision, floor, first_use, confirmed, trusted, action, account,
    replaced_claim, ip_address, reasons, shadow, failed, summary, inputs
)
WITH
    multiIf(startsWith(linked_id, 'ring-'), 'allow', suffix % 50 = 0, 'review', suffix % 200 = 1, 'block', 'allow') AS outcome,
    outcome = 'allow' AS is_allowed
SELECT
    site, visitor_id, timestamp, suffix, timestamp * 1000 + 5000, outcome, 'allow', 1, is_allowed, 0, 'login', linked_id, '',
    ip_address, if(is_allowed, [], ['second-trial']), if(suffix % 9 = 0, ['new-device'], []), [],
    concat(
        '{"decision":"', outcome, '","reasons":[],"shadow":[],"first_use":true,"confirmed":', if(is_allowed, 'true', 'false'),
        ',"decided_at":', toString(timestamp + 5), ',"action":"login","linked_id":"', linked_id, '"}'
    ),
    {{ inputs }}
FROM events
WHERE linked_id != '' AND (intHash32(suffix) % 4 = 0 OR startsWith(linked_id, 'ring-')) AND timestamp BETWEEN {{ start }} AND {{ end }}
