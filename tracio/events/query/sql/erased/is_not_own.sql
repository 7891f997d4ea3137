{% if listed is none %}(timestamp, suffix) NOT IN ({{ accounts.own_events(span) }})
{% elif listed %}(timestamp, suffix) NOT IN {{ listed }}
{% else %}1{% endif %}
