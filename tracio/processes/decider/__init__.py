"""The processes on the admin port. They give decisions, and pass every other request to the admin process."""
