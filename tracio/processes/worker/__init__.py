"""The process that serves the public port."""
