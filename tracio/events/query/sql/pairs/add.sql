INSERT INTO pairs (site, account, visitor_id, timestamp, suffix, storage, state, version)
SELECT {{ site }}, untuple(arrayJoin([
    {% for row in rows %}
    ({{ row.account }}, {{ row.key.visitor_id }}, {{ row.key.timestamp }}, {{ row.key.suffix }}, {{ row.storage }}, {{ row.state.value }}, {{ row.version }}){% if not loop.last %},{% endif +%}
    {% endfor %}
]))
