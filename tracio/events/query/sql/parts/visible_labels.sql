site = {{ site }} AND timestamp >= {{ oldest }}{% if erased_accounts %} AND NOT {{ erased_accounts.named("linked_id") }}{% endif %}
