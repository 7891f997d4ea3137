{% if table == "event_links" %}
ip_address = '' AND is_retracted != 0
{% elif table == "pairs" %}
1
{% else %}
field = 'carried'
{% endif %}
