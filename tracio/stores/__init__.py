"""Redis, ClickHouse and the journal."""
