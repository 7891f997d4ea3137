{# The rows that a site may see: its own, unexpired, and of no visitor or account whose erasure is under way. #}
site = {{ site }} AND timestamp >= {{ oldest }}{% if erased %} AND visitor_id NOT IN {{ erased }}{% endif +%}
{% if erased_accounts %} AND {{ erased_accounts.is_not_own(span) }}{% endif %}
