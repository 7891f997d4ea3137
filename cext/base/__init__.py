"""What every other folder builds on: limits, errors, buffers, addresses, clocks and counters."""
