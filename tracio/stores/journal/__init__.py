"""Small facts that every host must learn, kept on each host and traded through Redis."""
