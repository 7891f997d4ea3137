{% if table == "event_links" %}
ip_address = '' AND is_retracted != 0
{% else %}
field = 'carried'
{% endif %}
