{# The new visitor has no event for these links, so searches, which want is_retracted = 0, skip them. #}
INSERT INTO event_links (site, linked_id, timestamp, suffix, visitor_id, ip_address, version, is_retracted)
SELECT {{ site }}, linked_id, timestamp, suffix, {{ to }}, '', changed_us, 2
FROM ({% include "pairs/named.sql" %})
WHERE is_chosen
