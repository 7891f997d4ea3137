"""Decisions: allow, review or block, from Redis and memory. request.py shows the whole flow."""
