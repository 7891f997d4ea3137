SELECT cityHash64(arrayJoin({{ names | array }})) AS hash
