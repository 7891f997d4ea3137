"""Small facts that every host must learn, kept on each host and exchanged through Redis."""
