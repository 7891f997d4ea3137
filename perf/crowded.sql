{# Simulated events for perf/crowded.py: copies of the busy visitor's one event, over the hours before it. #}
INSERT INTO events
SELECT events.* REPLACE (timestamp - 1 - intDiv(number * 36000000, {{ total }}) AS timestamp)
FROM events, numbers({{ total }}) AS copies
WHERE visitor_id = {{ visitor_id }}
