"""What is stored, and how it changes: the versions of all formats, ClickHouse's tables, and their migrations."""
