{# As visible.sql, for the table of pairs. With `chosen`, only the rows that have those values. #}
site = {{ site }} AND timestamp >= {{ oldest_pair }}{% if erased %} AND visitor_id NOT IN {{ erased }}{% endif +%}
{% if erased_accounts %} AND NOT {{ erased_accounts.paired() }}{% endif +%}
{% for column, value in (chosen | default({})).items() %} AND {{ column | sql }} IN ({{ value }}){% endfor %}
