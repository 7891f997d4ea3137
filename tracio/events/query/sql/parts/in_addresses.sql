{% set first, last = filters.addresses %}
{% if first == last %}IN ({{ first }}){% else %}BETWEEN {{ first }} AND {{ last }}{% endif %}
