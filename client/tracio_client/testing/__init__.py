"""tracio in memory, for an app's own tests."""

from tracio_client.testing.server import FakeTracio

__all__ = ["FakeTracio"]
