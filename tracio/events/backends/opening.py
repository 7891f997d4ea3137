"""Chooses the back end."""

from importlib.util import find_spec

from tracio.config.settings import Settings
from tracio.errors import OperatorError
from tracio.events.backends.database import Database


def require_database(settings: Settings) -> None:
    if not settings.clickhouse and not find_spec("chdb"):
        raise OperatorError("this is the slim build, which has no embedded ClickHouse; give --clickhouse URL")


def open_database(settings: Settings) -> Database:
    """Imports only the back end in use: chdb alone takes 200 MB, and a process that has it must never fork."""
    require_database(settings)
    if settings.clickhouse:
        from tracio.events.backends.server import ServerDatabase

        return ServerDatabase(settings.clickhouse, settings.clickhouse_cluster)
    from tracio.events.backends.embedded import EmbeddedDatabase

    return EmbeddedDatabase(settings.directory / "clickhouse")
