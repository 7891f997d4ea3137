{# The reviews and blocks that some visitors or accounts have had. #}
SELECT visitor_id, account, toString(decision) AS outcome, count() AS total
FROM decisions
WHERE {%+ include "parts/visible_decisions.sql" %} AND decision != 'allow' AND decided_us >= {{ start * 1000 }} AND (
    0{% if visitor_ids %} OR visitor_id IN {{ visitor_ids }}{% endif %}{% if accounts %} OR account IN {{ accounts }}{% endif +%}
)
GROUP BY visitor_id, account, outcome
