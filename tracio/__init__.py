"""Self-hosted device identification. Python code gets two clients; the server is the `tracio` command."""

from tracio.backend import Backend, Decision
from tracio.client import ApiError, Client, Result

__all__ = ["ApiError", "Backend", "Client", "Decision", "Result"]
__version__ = "0.2.0"
