"""Which visitor a visit is: profiles, buckets, the search, scoring and learning."""
