"""The two builds of ClickHouse, embedded and a server, behind one interface."""
