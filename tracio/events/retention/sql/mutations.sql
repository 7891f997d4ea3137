SELECT {%+ if modern %}latest_fail_reason{% else %}''{% endif %} AS failure
FROM system.mutations
WHERE database = currentDatabase() AND table = {{ table }} AND NOT is_done
