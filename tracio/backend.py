"""The demo's import of the backend client."""

from tracio_client import Backend

__all__ = ["Backend"]
