"""The process that serves the admin port and writes events to ClickHouse."""
