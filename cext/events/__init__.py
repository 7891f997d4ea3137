"""The result record that the stages fill, and its two stored forms: the event ID and the row."""
