"""What is suspicious about a visit: findings from its probes, signals, headers, address and history."""
