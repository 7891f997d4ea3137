SELECT timestamp, suffix, lineage
FROM events
WHERE site = {{ site }} AND visitor_id IN {{ visitor_ids }} AND timestamp IN {{ times }}
