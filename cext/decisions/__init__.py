"""A decision's way from its request to its answer. tracio/decisions/ has what is rare, and what takes ClickHouse."""
