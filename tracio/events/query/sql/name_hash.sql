SELECT cityHash64(arrayJoin([{{ linked_id }}])) AS hash
