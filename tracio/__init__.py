"""Self-hosted device identification. Python code gets the clients; the server is the `tracio` command."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tracio import signals
    from tracio.client import Client, Result
    from tracio_client import ApiError, AsyncBackend, Backend, Decision
else:

    def __getattr__(name: str) -> object:
        """Imports a client when it is first used, since the server's processes and commands need none."""
        if name not in __all__:
            raise AttributeError(f"module 'tracio' has no attribute {name!r}")
        if name == "signals":
            return import_module("tracio.signals")
        return getattr(import_module("tracio.client" if name in ("Client", "Result") else "tracio_client"), name)


__all__ = ["ApiError", "AsyncBackend", "Backend", "Client", "Decision", "Result", "signals"]
__version__ = "0.3.0"
