{# The rules that the first change from some time on replaced. #}
SELECT subject AS text
FROM audit_log
WHERE site = {{ site }} AND timestamp >= {{ start }} AND kind = {{ earlier_rules }}
ORDER BY timestamp
LIMIT 1
