{# For each subject and each stretch between two edges: its events, and their distinct values. #}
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
{% if column == "visitor_id" %}
    SELECT
        visitor_id AS subject, {{ stretch }} AS stretch, count() AS event_count,
        groupUniqArray(ip) AS ips, groupUniqArray(link) AS links, groupUniqArray(country) AS countries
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
    GROUP BY subject, stretch
{% elif column == "linked_id" %}
    SELECT linked_id AS subject, {{ stretch }} AS stretch, groupUniqArray(ip) AS ips, groupUniqArray(visitor_id) AS visitors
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
    GROUP BY subject, stretch
{% else %}
    {# An event that was stored twice counts once, unless the stretch has too many to compare. #}
    SELECT
        hex(address) AS subject, {{ stretch }} AS stretch,
        if(count() > 1000, count(), length(groupUniqArray(1000)(cityHash64(timestamp, suffix)))) AS event_count
    FROM event_addresses
    WHERE {%+ include "parts/activity.sql" +%}
    {% if unwritten %}
        AND (timestamp, suffix) NOT IN {{ unwritten_times }}
    {% endif %}
    GROUP BY subject, stretch
    {% if unwritten %}
    UNION ALL
    SELECT hex(its_subject) AS subject, toUInt64(its_timestamp) AS stretch, toUInt64(1) AS event_count
    {{ from_unwritten | sql }}
    {% endif %}
{% endif %}
