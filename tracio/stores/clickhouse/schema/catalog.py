"""What a migration sees of a ClickHouse database: a way to run SQL, and what exists there now."""

from functools import cached_property
from typing import Any, Protocol

from tracio.base.sql import Sql, template

OLDEST_VERSION = (24, 8)

ACCESS_DENIED = 497
# The errors by which ClickHouse blames the data: parsing, types, constraints, throwIf. Any other may pass.
# Not 32 or 33, an early end of data: every row that is sent is whole, so those mean a lost connection to a shard.
_DATA_ERROR_CODES = {6, 26, 27, 36, 38, 41, 53, 69, 70, 72, 117, 131, 153, 349, 395, 469, 691}
_LIMIT_ERROR_CODES = {159, 160, 241}  # too long, too slow, too much memory


class DatabaseError(Exception):
    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message.partition("Stack trace")[0].strip()[:500])
        self.code = code

    @property
    def blames_data(self) -> bool:
        return self.code in _DATA_ERROR_CODES

    @property
    def is_over_limit(self) -> bool:
        return self.code in _LIMIT_ERROR_CODES


class Unsupported(DatabaseError):
    """The server is one that tracio refuses to use."""

    def __init__(self, fault: str, remedy: str) -> None:
        super().__init__(f"{fault}; {remedy}")
        self.fault = fault
        self.remedy = remedy


class SqlRunner(Protocol):
    def run(self, sql: str) -> list[dict[str, Any]]:
        """Raises DatabaseError."""

    def define(self, sql: str) -> None:
        """The same, for a statement of a migration."""


def _read_version(connection: SqlRunner) -> tuple[str, tuple[int, ...]]:
    """In full, and as year and month."""
    version = connection.run("SELECT version() AS version")[0]["version"]
    return version, tuple(map(int, version.split(".")[:2]))


def require_version(connection: SqlRunner) -> None:
    version, release = _read_version(connection)
    if release < OLDEST_VERSION:
        remedy = "upgrade to version {}.{} or later, which keeps tracio's tables".format(*OLDEST_VERSION)
        raise Unsupported(f"the ClickHouse server is version {version}, which is too old", remedy)


class Catalog:
    """Each fact is read when first asked for and then kept, so take a new Catalog after a change."""

    def __init__(self, connection: SqlRunner, *, exists: bool = True) -> None:
        """If the database does not exist yet, the connection is to another on its server."""
        self._connection = connection
        self._exists = exists
        self._columns: dict[str, dict[str, str]] = {}

    @cached_property
    def version(self) -> tuple[int, ...]:
        return _read_version(self._connection)[1]

    @cached_property
    def engines(self) -> dict[str, str]:
        """Each table's and view's engine, with its settings."""
        return {row["name"]: row["engine_full"] for row in self._select("engines")}

    def columns(self, table: str) -> dict[str, str]:
        """Their types by name; none if there is no such table."""
        if table not in self._columns:
            self._columns[table] = {row["name"]: row["type"] for row in self._select("columns", table=table)}
        return self._columns[table]

    def values(self, table: str, column: str) -> set[int]:
        """What a bookkeeping table holds."""
        rows = self._select("values", table=Sql(table), column=Sql(column)) if table in self.engines else []
        return {row["value"] for row in rows}

    def _select(self, name: str, **values: Any) -> list[dict[str, Any]]:
        return self._connection.run(template(__package__, name).render(values)) if self._exists else []
