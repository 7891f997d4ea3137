{% if erased_events %} AND (timestamp, suffix) NOT IN {{ erased_events }}{% endif %}
