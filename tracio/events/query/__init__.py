"""Reading a site's events, and what a backend sets on them."""
