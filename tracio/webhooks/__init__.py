"""Webhooks. Workers and the back office leave files in an inbox, and the courier queues and sends what they hold."""
