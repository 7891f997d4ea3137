{% set hashed = ("cityHash64" if is_hashed else "") | sql %}
0{% if where %} OR {{ where | sql }}{% endif +%}
{% for site, ids in visitor_ids.items() %} OR site = {{ site }} AND {{ hashed }}(visitor_id) IN {{ ids }}{% endfor +%}
{% if site_ids %} OR site IN {{ site_ids }}{% endif +%}
{% for oldest, sites in expiries.items() %} OR site IN {{ sites }} AND timestamp < {{ oldest }}{% endfor +%}
{% for site, ids in candidate_ids.items() %} OR site = {{ site }} AND {{ hashed }}(candidate_id) IN {{ ids }}{% endfor +%}
{% for site, ids in related_ids.items() %}
    OR site = {{ site }} AND arrayExists(item -> {{ hashed }}(substring(item, 1, 20)) IN {{ ids }}, related)
{% endfor %}
