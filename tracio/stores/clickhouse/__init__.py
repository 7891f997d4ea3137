"""ClickHouse, embedded or as a server, and its schema."""
