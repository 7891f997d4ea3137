{% if modern %},
    non_replicated_deduplication_window = {{ window }}
{%- endif %}
