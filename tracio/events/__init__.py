"""Events, from a worker to ClickHouse and back."""
