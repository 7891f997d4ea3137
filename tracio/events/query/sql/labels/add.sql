INSERT INTO labels (site, visitor_id, timestamp, suffix, linked_id, label, author, note, by_verdict)
SELECT
    {{ site }}, {{ no_visitor }}, {{ given.labelled_at }}, {{ suffix }}, {{ linked_id }} AS linked_id, {{ given.label }} AS label,
    {{ given.author }} AS author, {{ given.note }} AS note, {{ given.by_verdict | int }} AS by_verdict
