{# The latest decisions with an account, up to one of them, that agree with it in some fields of their inputs. #}
{% set compared %}
{% for field in fields %}
{% if field in columns %}{{ columns[field] | sql }}
{% else %}JSONExtractRaw(inputs{% for name in field %}, {{ name }}{% endfor %}){% endif %},
{% endfor %}
site
{% endset %}
SELECT visitor_id, timestamp, suffix, decided_us, inputs
FROM decisions
WHERE {%+ include "parts/visible_decisions.sql" %} AND decided_us BETWEEN {{ since_us }} AND {{ own.decided_us }} AND notEmpty(account)
    AND ({{ compared | sql }}) IN (
        SELECT {{ compared | sql }} FROM decisions WHERE site = {{ site }} AND decided_us = {{ own.decided_us }} AND suffix = {{ own.suffix }}
    )
    AND notEmpty(inputs)
ORDER BY decided_us DESC
LIMIT {{ limit }}
