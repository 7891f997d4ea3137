{# A decision goes with the account that it names, even if its event stays. #}
{%+ include "parts/visible.sql" +%}
{% if erased_accounts %} AND NOT (cityHash64(account) IN {{ erased_accounts }} AND decided_us <= {{ erased_until * 1000 }}){% endif %}
