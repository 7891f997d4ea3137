{# Those that came to the lists and rules, oldest first. #}
SELECT visitor_id, timestamp, suffix, decided_us, {%+ if with_inputs %}inputs{% else %}hex(mark) AS mark_hex{% endif +%}
FROM decisions
{% if are_erased %}
WHERE site = {{ site }} AND (
    {% if erased %}visitor_id IN {{ erased }} OR{% endif +%}
    {% if erased_accounts %}{{ erased_accounts.named("account", "decided_us") }} OR{% endif +%}
    0
)
{% else %}
WHERE {%+ include "parts/visible_decisions.sql" +%}
{% endif %}
    AND notEmpty(inputs) AND decided_us >= {{ after[0] }} AND (decided_us > {{ after[0] }} OR suffix > {{ after[1] }})
ORDER BY decided_us, suffix
LIMIT {{ limit }}
