{# The events that still have one of the accounts as their linked ID. #}
SELECT site, timestamp, suffix
FROM event_links
WHERE {{ named | sql }}
GROUP BY site, linked_id, timestamp, suffix
HAVING argMax(is_retracted, version) != 1 AND max(version) <= {{ until_us }}
LIMIT {{ limit }}
