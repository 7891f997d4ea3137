{# Newest first, a deed's rows together. #}
{% set wanted %}
site = {{ site }} AND timestamp >= {{ start }}
    {% if digest is not none %} AND digest = {{ digest }}{% endif +%}
    {% if before %} AND timestamp <= {{ before.time }} AND (timestamp < {{ before.time }} OR suffix < {{ before.suffix }}){% endif +%}
{% endset %}
SELECT suffix, timestamp AS time, author, deed, note, groupArray(kind) AS kinds, groupArray(named) AS subjects
FROM (
    SELECT DISTINCT
        suffix, timestamp, author, deed, note, kind, digest,
        if(kind = {{ earlier_rules }}{% if erased %} OR subject IN {{ erased }}{% endif %}, '', subject) AS named
    FROM audit_log
    WHERE {{ wanted | sql }} AND timestamp IN (
        SELECT DISTINCT timestamp FROM audit_log WHERE {{ wanted | sql }} ORDER BY timestamp DESC LIMIT {{ limit }}
    )
)
GROUP BY suffix, timestamp, author, deed, note
ORDER BY time DESC, suffix DESC
LIMIT {{ limit }}
