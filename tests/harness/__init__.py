"""Real servers and simulated browsers, for the tests and the benchmarks."""
