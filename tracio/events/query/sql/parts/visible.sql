{# The rows that a site may see: its own, unexpired, and of no visitor whose erasure is under way. #}
site = {{ site }} AND timestamp >= {{ oldest }}{% if erased %} AND visitor_id NOT IN {{ erased }}{% endif %}
