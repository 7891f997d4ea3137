"""Self-hosted device identification. The public Python interface is the client; the server is the `tracio` command."""

from tracio.client import ApiError, Client, Result

__all__ = ["ApiError", "Client", "Result"]
__version__ = "0.2.0.dev0"
