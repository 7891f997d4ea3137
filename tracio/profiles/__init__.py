"""The Redis nodes, off the hot path: ring changes, leases and erasure."""
