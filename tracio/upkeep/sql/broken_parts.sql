SELECT name FROM system.detached_parts WHERE table = 'event_links' AND startsWith(reason, 'broken')
