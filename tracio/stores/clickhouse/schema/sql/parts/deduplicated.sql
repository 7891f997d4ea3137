{% if not topology.is_replicated %},
    non_replicated_deduplication_window = {{ window }}
{%- endif %}
