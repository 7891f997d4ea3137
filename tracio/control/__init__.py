"""Settings, and the control document of sites, keys and Redis nodes."""
