{# As decisions/undo_links.sql, for each account that only the chosen storage has confirmed. #}
INSERT INTO event_links (site, linked_id, timestamp, suffix, visitor_id, ip_address, version, is_retracted)
SELECT {{ site }}, linked_id, {{ version // 1000 }}, 0, {{ chosen.visitor_id }}, '', {{ version }}, 1
FROM ({% include "pairs/named.sql" %})
GROUP BY linked_id
HAVING min(is_chosen)
