"""Decisions: allow, review or block, from Redis and memory. desk.py shows the whole flow."""
