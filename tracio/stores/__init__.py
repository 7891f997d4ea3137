"""An event loop's connections to Redis: a worker's, and the back office's."""
