SELECT
    lineage, max(timestamp) AS seen_at, argMax(user_agent, timestamp) AS agent, argMax(os_version, timestamp) AS version,
    argMax(country_code, timestamp) AS country
FROM events
WHERE {%+ include "parts/visible.sql" %} AND visitor_id IN {{ visitor_ids }} AND lineage IN {{ storages }}
GROUP BY lineage
