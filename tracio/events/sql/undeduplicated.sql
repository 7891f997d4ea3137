{# The tables that an insert fills, if they were made before their server was upgraded. #}
SELECT name FROM system.tables
WHERE database = currentDatabase()
    AND name IN ('events', 'events_hourly', 'events_daily', 'event_addresses', 'event_links')
    AND engine_full NOT LIKE '%deduplication_window%'
