{# The rows whose `column` held one of the accounts by the time that it was erased. #}
(0
{% for each in erasures %}
    OR site = {{ each.site_id }} AND cityHash64({{ column | sql }}) = {{ each.name_hash }}
    AND {{ clock | sql }} <= {{ each.erased_at * ticks_per_ms }}
{% endfor %}
)
