(site = {{ site }} AND greatest({{ clock | sql }}, 1) <= {{ accounts.erased_at(column) }}{% if clock != "timestamp" %} * 1000{% endif %})
