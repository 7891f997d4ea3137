SELECT name FROM system.detached_parts WHERE table IN ('event_links', 'pairs') AND startsWith(reason, 'broken')
