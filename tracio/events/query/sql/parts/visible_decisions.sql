{# A decision goes with the account that it names, even if its event stays. #}
{%+ include "parts/visible.sql" +%}
{% if erased_accounts %} AND NOT {{ erased_accounts.named("account", "decided_us") }}{% endif %}
