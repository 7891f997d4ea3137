"""From a stored event to the shape of the server API."""
