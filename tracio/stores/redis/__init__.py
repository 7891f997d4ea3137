"""Connections to Redis, ring changes and leases."""
