"""Events on their way from a worker, through the spool, to ClickHouse."""
