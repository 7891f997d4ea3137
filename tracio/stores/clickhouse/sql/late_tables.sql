{# A replica is read-only while it has no session with ZooKeeper, and then cannot know what it lacks. #}
SELECT table
FROM system.replicas
WHERE database = {{ topology.database }} AND (is_readonly OR absolute_delay > {{ max_delay_s }})
