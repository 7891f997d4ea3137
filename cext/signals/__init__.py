"""From a browser's JSON to hashes: the tables of signals and probes, the scanner, and browsers' quirks."""
