{# Simulated events for perf/queries.py: about ten to a visitor, over whole days that follow a daily curve.
   Two visitors in five have an account. A few devices use many accounts, and a few accounts many devices.
   Families share some devices, and one ring has the shape of a tree. #}
INSERT INTO events (
    site, visitor_id, timestamp, suffix, `match`, confidence, first_seen_at, last_seen_at, lineage, joined, degraded,
    replayed, crowd, agreed, changed, candidate_confidence, candidate_id, reasons, screen_width, screen_height, ip_address,
    linked_id, tags, url, user_agent, os_version, model, gpu_renderer, timezone, measured, suspect_score, findings,
    finding_points, country_code
)
WITH
    intHash64(number) AS draw,
    intHash64(number + 0x100000000) AS luck,
    draw % {{ visitors }} AS visitor,
    intHash64(visitor + 0x200000000) AS traits,
    number / {{ total }} * {{ days }} AS steady_day,
    toUInt64({{ start_ms }} + 86400000 * (steady_day + 0.08 * sin(2 * pi() * steady_day))) AS time_ms,
    multiIf(luck % 100 < 10, 'new', luck % 100 < 17, 'hardware', luck % 100 < 19, 'software', 'token') AS kind,
    if(luck % 7 = 0, luck, traits) % 4000000 AS network,
    traits % {{ user_agents | length }} + 1 AS model
SELECT
    {{ site }}, substring(hex(MD5(toString(visitor))), 1, 20), time_ms, toUInt32(number), kind,
    if(kind IN ('new', 'token'), 1, 0.9 + luck % 99 / 1000), {{ start_ms }}, if(kind = 'new', 0, time_ms - 3600000),
    traits, if(kind = 'token', 'new', kind), 0, luck % 997 = 0, 0, if(kind = 'new', 0, 0x7FFF),
    if(kind != 'new' AND luck % 11 = 0, 0x800000, 0), 0, '', '', 1920, 1080,
    IPv4NumToString(toUInt32(0x64400000 + network)),
    multiIf(
        visitor BETWEEN 1 AND {{ ring_devices }}, concat('ring-', toString([visitor, intDiv(visitor, 10)][number % 2 + 1])),
        traits % 5 > 1, '',
        traits % 100 = 10, concat('family-', toString(visitor), '-', toString(luck % 2), '@example.com'),
        traits % 5000 = 0, concat('trial-', toString(luck % 1000000), '@example.com'),
        traits % 500 = 1, concat('team-', toString(intDiv(traits, 500) % 200), '@example.com'),
        concat('user-', toString(visitor), '@example.com')
    ),
    if(luck % 4 = 0, '{"action":"login"}', ''), concat('https://shop.example.com/products/', toString(luck % 5000)),
    {{ user_agents | array }}[model], '15.0.0', '', {{ renderers | array }}[model], 'Europe/Paris', 1,
    if(traits % 37 = 0, 7, 0), if(traits % 37 = 0, [1], []), if(traits % 37 = 0, [7], []), ['FR', 'DE', 'PL', 'US'][traits % 4 + 1]
FROM numbers({{ first }}, {{ count }})
