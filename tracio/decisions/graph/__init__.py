"""Which visitors and accounts are connected, as ClickHouse has it. Every query here blocks."""
