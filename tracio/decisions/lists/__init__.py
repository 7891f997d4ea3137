"""Block and trust lists: entries in the journal, which each host also keeps in memory for its decisions."""
