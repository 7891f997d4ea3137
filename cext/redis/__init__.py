"""Redis on the request path: keys, commands, the ring, and pipelined connections."""
