SELECT cityHash64(arrayJoin({{ ids | array }})) AS hash
