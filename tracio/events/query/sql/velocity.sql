{# Counts for several events at once. Each is an anchor: a subject, and the time at which its windows end.
   Rows first collapse into the stretches between window edges, so a busy subject is not multiplied by the anchors. #}
{% set stretch = ("roundDown(timestamp, " ~ edges | array ~ ")") | sql %}
{% set fields = ["timestamp"] if column == "address" else ["visitor_id", "timestamp", "suffix", "ip_address", "country_code", "linked_id", "version"] %}
{# The events that ClickHouse may still lack, as rows. #}
{% set from_unwritten %}
FROM system.one
ARRAY JOIN
{% for name in fields %}
    {{ unwritten | map(attribute=name) | array }} AS its_{{ name | sql }},
{% endfor %}
    {{ unwritten_subjects | array }} AS its_subject
{% endset %}
SELECT
{% for measure, counted in measures.items() %}
    [{% for window in windows_ms %}
        {% if counted %}
        uniqExactIf({{ counted | sql }}, {{ counted | sql }} != '' AND stretch + {{ window }} > anchor_time)
        {% else %}
        sumIf(event_count, stretch + {{ window }} > anchor_time)
        {% endif %}
        {% if not loop.last %},{% endif %}
    {% endfor %}] AS {{ measure | sql }},
{% endfor %}
    anchor
FROM (
{% if column == "visitor_id" %}
    SELECT toString(visitor_id) AS subject, {{ stretch }} AS stretch, ip, link, country, count() AS event_count
    FROM (
        SELECT visitor_id, timestamp, max(ip_address) AS ip, max(country_code) AS country, argMax(linked_id, version) AS link
        FROM (
            SELECT visitor_id, timestamp, suffix, ip_address, country_code, linked_id, toUInt64(0) AS version, 1 AS is_event
            FROM events
            WHERE {%+ include "parts/activity.sql" +%}
            UNION ALL
            SELECT visitor_id, timestamp, suffix, '' AS ip_address, '' AS country_code, value AS linked_id, version, 0 AS is_event
            FROM event_updates
            WHERE {%+ include "parts/activity.sql" +%} AND field = 'linked_id'
        {% if unwritten %}
            UNION ALL
            SELECT
                toFixedString(its_visitor_id, 20) AS visitor_id, toUInt64(its_timestamp) AS timestamp,
                toUInt32(its_suffix) AS suffix, its_ip_address AS ip_address, its_country_code AS country_code,
                its_linked_id AS linked_id, toUInt64(its_version) AS version, 1 AS is_event
            {{ from_unwritten | sql }}
        {% endif %}
        )
        GROUP BY visitor_id, timestamp, suffix
        HAVING max(is_event) = 1
    )
    GROUP BY subject, stretch, ip, link, country
{% elif column == "linked_id" %}
    SELECT linked_id AS subject, {{ stretch }} AS stretch, ip, toString(visitor_id) AS visitor
    FROM (
        SELECT linked_id, visitor_id, timestamp, any(ip_address) AS ip
        FROM (
            SELECT linked_id, visitor_id, timestamp, suffix, ip_address, version, is_retracted
            FROM event_links
            WHERE {%+ include "parts/activity.sql" +%}
        {% if unwritten %}
            UNION ALL
            SELECT
                its_linked_id AS linked_id, toFixedString(its_visitor_id, 20) AS visitor_id,
                toUInt64(its_timestamp) AS timestamp, toUInt32(its_suffix) AS suffix, its_ip_address AS ip_address,
                toUInt64(its_version) AS version, 0 AS is_retracted
            {{ from_unwritten | sql }}
        {% endif %}
        )
        GROUP BY linked_id, visitor_id, timestamp, suffix
        HAVING argMax(is_retracted, version) = 0
    )
    GROUP BY subject, stretch, ip, visitor
{% else %}
    SELECT address AS subject, {{ stretch }} AS stretch, count() AS event_count
    FROM event_addresses
    WHERE {%+ include "parts/activity.sql" +%}
    {% if unwritten %}
        AND (timestamp, suffix) NOT IN {{ unwritten_times }}
    {% endif %}
    GROUP BY subject, stretch
    {% if unwritten %}
    UNION ALL
    SELECT toFixedString(its_subject, 16) AS subject, toUInt64(its_timestamp) AS stretch, toUInt64(1) AS event_count
    {{ from_unwritten | sql }}
    {% endif %}
{% endif %}
)
ARRAY JOIN
    range({{ subjects | length }}) AS anchor, {{ subjects | array }} AS anchor_subject, {{ times | array }} AS anchor_time
WHERE subject = anchor_subject AND stretch <= anchor_time
GROUP BY anchor
