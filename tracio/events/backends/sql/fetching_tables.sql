{# A part that is long overdue is on a replica that is down, and waiting will not bring it. #}
SELECT table
FROM system.replicas
WHERE database = {{ topology.database }} AND absolute_delay <= {{ max_delay_s }}
    AND (inserts_in_queue > 0 OR log_pointer <= log_max_index AND log_max_index + log_pointer > 0)
