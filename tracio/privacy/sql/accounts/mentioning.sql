site = {{ site }} AND {{ text.rows | sql }} AND {{ text.stored_ms | sql }} <= {{ erased.latest_ms }}
    AND cityHash64(visitor_id, {{ text.column | sql }}) IN {{ cuts }}
