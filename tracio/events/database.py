"""What the writer and the API need of ClickHouse, whichever build it is."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from tracio._core.event import COLUMNS
from tracio.config.settings import Settings
from tracio.errors import require_format
from tracio.events.queries import Sql, render

SCHEMA_FORMAT = 1
MODERN_VERSION = 23  # from here on, inserts and their views are de-duplicated by token
DEDUPLICATION_WINDOW = 1000  # inserts whose tokens a table remembers
MAX_QUERY_BYTES = 8 << 20  # a page of the longest linked IDs, escaped, is several times the default of 256 KB
INSERT = f"INSERT INTO events ({', '.join(f'`{name}`' for name, _ in COLUMNS)})"

# The errors by which ClickHouse blames the data: parsing, types, constraints, throwIf. Any other may pass.
_DATA_ERROR_CODES = {6, 26, 27, 32, 33, 36, 38, 41, 53, 69, 70, 72, 117, 131, 153, 349, 395, 469, 691}
_LIMIT_ERROR_CODES = {159, 160, 241}  # too long, too slow, too much memory

Limits = Mapping[str, int]  # ClickHouse settings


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


class Database(ABC):
    """Any thread may use it: each gets a connection of its own."""

    is_shared: bool  # with other hosts

    def __init__(self) -> None:
        self._local = threading.local()
        self._setup = threading.Lock()
        self._is_ready = False
        self.is_modern = False
        self.rows_read = 0

    def query(self, template: str, limits: Limits | None = None, /, **values: Any) -> list[dict[str, Any]]:
        """Runs sql/TEMPLATE.sql. The template can ask whether the server is `modern`."""
        self.prepare()
        return self.run(render(template, modern=self.is_modern, **values), limits)

    def prepare(self) -> None:
        """Creates whatever of the schema is missing, once the server can be reached."""
        with self._setup:
            if self._is_ready:
                return
            self.create_database()
            self.is_modern = int(self.run("SELECT version() AS v")[0]["v"].split(".")[0]) >= MODERN_VERSION
            self.run("CREATE TABLE IF NOT EXISTS schema_format (format UInt32) ENGINE = MergeTree ORDER BY format")
            found = self.run("SELECT max(format) AS found FROM schema_format")[0]["found"]
            require_format("the ClickHouse schema", found, SCHEMA_FORMAT)
            columns = [(Sql(name), Sql(sql_type)) for name, sql_type in COLUMNS]
            schema = render("schema", modern=self.is_modern, columns=columns, window=DEDUPLICATION_WINDOW)
            for statement in schema.split(";\n"):
                self.run(statement)
            for table in self.run(render("undeduplicated")) if self.is_modern else ():
                self.run(render("deduplicate", table=Sql(table["name"]), window=DEDUPLICATION_WINDOW))
            if found < SCHEMA_FORMAT:
                self.run(f"INSERT INTO schema_format SELECT {SCHEMA_FORMAT}")
            self._is_ready = True

    def recheck(self) -> None:
        """After a failure, the server may come back empty or upgraded."""
        self._is_ready = False

    def insert_settings(self, token: str) -> dict[str, str | int]:
        if not self.is_modern:
            return {}
        return {
            "insert_deduplication_token": token,
            "deduplicate_blocks_in_dependent_materialized_views": 1,
            "async_insert": 0,
        }

    @abstractmethod
    def create_database(self) -> None: ...

    @abstractmethod
    def run(self, sql: str, limits: Limits | None = None) -> list[dict[str, Any]]:
        """Raises DatabaseError. Select binary columns through hex(). Only a SELECT takes limits."""

    @abstractmethod
    def insert(self, rows: bytes, token: str) -> None:
        """A modern server ignores an insert whose token it has seen, so a retry must bring the same rows."""

    @abstractmethod
    def close(self) -> None: ...


def open_database(settings: Settings) -> Database:
    """Imports only the back end in use: chdb alone takes 200 MB, and a process that has it must never fork."""
    if settings.clickhouse:
        from tracio.events.server import ServerDatabase

        return ServerDatabase(settings.clickhouse)
    from tracio.events.embedded import EmbeddedDatabase

    return EmbeddedDatabase(settings.directory / "clickhouse")
