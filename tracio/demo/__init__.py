"""Simulated visitors, for a first look at the dashboard."""
