"""The process that starts, watches and stops all the others."""
