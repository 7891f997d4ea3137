{# As `Labels.of` does: a decision has its own verdict, or else its account's label. #}
SELECT
    arrayJoin(arrayConcat(reasons, shadow)) AS code,
    multiIf(
        {% for label in labels %}
        (timestamp, suffix) IN (SELECT timestamp, suffix FROM ({% include "labels/verdicts.sql" %}) WHERE latest = {{ label }}), {{ label }},
        {% endfor %}
        {% for label in labels %}
        account IN (SELECT linked_id FROM ({% include "labels/accounts.sql" %}) WHERE latest = {{ label }}), {{ label }},
        {% endfor %}
        ''
    ) AS label,
    count() AS total
FROM decisions
WHERE {%+ include "parts/visible_decisions.sql" %} AND decided_us >= {{ start * 1000 }} AND notEmpty(code)
GROUP BY code, label
