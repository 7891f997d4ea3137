{# Those that came to the lists and rules, oldest first. #}
SELECT visitor_id, timestamp, suffix, decided_us, account, ip_address, hex(mark) AS mark_hex
FROM decisions
WHERE {%+ include "parts/visible_decisions.sql" %} AND notEmpty(inputs)
    AND decided_us >= {{ after[0] }} AND (decided_us > {{ after[0] }} OR suffix > {{ after[1] }})
ORDER BY decided_us, suffix
LIMIT {{ limit }}
