SELECT
    visitor_id, timestamp, suffix, `match`, confidence, first_seen_at, last_seen_at, lineage, joined, degraded,
    replayed, crowd, agreed, changed, candidate_id, candidate_confidence, hex(reasons) AS reasons_hex, screen_width,
    screen_height, ip_address, linked_id, tags, url, user_agent, os_version, model, gpu_renderer, timezone,
    probe_numbers, probe_values, measured, flags, suspect_score, findings, finding_points, country_code, country_name,
    city_name, place_timezone, latitude, longitude, accuracy_km, asn, asn_name, bot_name, bot_provider, bot_category,
    bot_identity, related
FROM events
WHERE {%+ include "parts/visible.sql" %} AND visitor_id IN {{ visitor_ids }} AND timestamp IN {{ timestamps }}
