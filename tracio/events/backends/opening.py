"""Chooses the back end."""

from tracio.config.settings import Settings
from tracio.events.backends.database import Database


def open_database(settings: Settings) -> Database:
    """Imports only the back end in use: chdb alone takes 200 MB, and a process that has it must never fork."""
    if settings.clickhouse:
        from tracio.events.backends.server import ServerDatabase

        return ServerDatabase(settings.clickhouse)
    from tracio.events.backends.embedded import EmbeddedDatabase

    return EmbeddedDatabase(settings.directory / "clickhouse")
