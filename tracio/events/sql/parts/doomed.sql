0
{% if visitor_ids %} OR visitor_id IN {{ visitor_ids }}{% endif +%}
{% if site_ids %} OR site IN {{ site_ids }}{% endif +%}
{% for oldest, sites in expiries.items() %} OR site IN {{ sites }} AND timestamp < {{ oldest }}{% endfor +%}
{% if candidate_ids %} OR candidate_id IN {{ candidate_ids }}{% endif +%}
