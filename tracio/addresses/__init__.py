"""Address data: the local files that say where an address is and who uses it, and the keys of signed agents."""
