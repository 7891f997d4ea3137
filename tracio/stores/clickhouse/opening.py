"""Chooses the back end."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path

from tracio.base.errors import OperatorError
from tracio.control.settings import Settings
from tracio.stores.clickhouse.database import Database
from tracio.stores.clickhouse.schema.catalog import DatabaseError, Unsupported

FIRST_LOOK_S = 1.0


def require_database(settings: Settings) -> None:
    """Refuses a start. A server that is away now is checked when it returns, and events wait in the spool meanwhile."""
    if not settings.clickhouse:
        _require_chdb()
        return
    from tracio.stores.clickhouse.server import ServerDatabase

    with closing(ServerDatabase(settings.clickhouse, settings.clickhouse_cluster, FIRST_LOOK_S)) as database:
        try:
            database.require_supported()
        except DatabaseError as error:
            if isinstance(error, Unsupported):
                raise OperatorError(str(error)) from None


def open_database(settings: Settings) -> Database:
    """Imports only the back end in use: chdb alone takes 200 MB, and a process that has it must never fork."""
    if settings.clickhouse:
        from tracio.stores.clickhouse.server import ServerDatabase

        return ServerDatabase(settings.clickhouse, settings.clickhouse_cluster)
    _require_chdb()
    with _in_own_directory():
        from tracio.stores.clickhouse.embedded import EmbeddedDatabase

    return EmbeddedDatabase(settings.directory / "clickhouse")


def _require_chdb() -> None:
    if not find_spec("chdb"):
        raise OperatorError("this is the slim build, which has no embedded ClickHouse; give --clickhouse URL")


@contextmanager
def _in_own_directory() -> Iterator[None]:
    """Importing chdb reads any config.xml in the working directory, and fails if it may not look there."""
    earlier = os.open("." if os.access(".", os.X_OK) else "/", os.O_PATH)
    os.chdir(Path(__file__).parent)
    try:
        yield
    finally:
        os.chdir(earlier)
        os.close(earlier)
