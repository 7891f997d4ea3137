{% set risk = filters.risk %}
AND measured != 0
{% if risk.true_flags %} AND bitAnd(flags, {{ risk.true_flags }}) = {{ risk.true_flags }}{% endif +%}
{% if risk.false_flags %} AND bitAnd(bitXor(measured, flags), {{ risk.false_flags }}) = {{ risk.false_flags }}{% endif +%}
{% if risk.any_flag %} AND bitAnd(flags, {{ risk.any_flag }}) != 0{% endif +%}
{% if risk.no_flag %} AND bitAnd(flags, {{ risk.no_flag }}) = 0{% endif +%}
{% if risk.score_above is not none %} AND suspect_score > {{ risk.score_above }}{% endif +%}
{% if risk.finding is not none %} AND has(findings, {{ risk.finding }}){% endif +%}
{% if risk.has_bot_info is not none %} AND notEmpty(bot_name) = {{ risk.has_bot_info }}{% endif +%}
{% for column, values in risk.one_of.items() %} AND {{ column | sql }} IN {{ values }}{% endfor +%}
