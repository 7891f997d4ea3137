"""Webhooks. Events and decisions wait in an inbox, and then in a queue, until they are sent."""
