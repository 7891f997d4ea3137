"""What every part uses: the clock, logs, errors, files, shared memory and periodic work."""
