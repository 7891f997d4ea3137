"""What the writer and the API need of ClickHouse, whichever build it is."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2

from tracio._core.events.columns import Columns
from tracio._core.events.rows import RowFormat
from tracio.base.sql import template
from tracio.stores.clickhouse.schema.catalog import Catalog
from tracio.stores.clickhouse.schema.migrate import migrate, plan
from tracio.stores.clickhouse.schema.spooled import table_of
from tracio.stores.clickhouse.schema.topology import ONE_SERVER, Topology

MAX_QUERY_BYTES = 32 << 20  # 2,000 of the longest linked IDs, escaped, take 8 MB each time that a query lists them

Limits = Mapping[str, int]  # ClickHouse settings


def insert_into(row_format: RowFormat) -> str:
    """The columns that the rows lack take their defaults."""
    return f"INSERT INTO {table_of(row_format)} ({', '.join(f'`{name}`' for name, _ in row_format.columns)})"


class Database(ABC):
    """Any thread may use it: each gets a connection of its own."""

    is_shared: bool  # with other hosts

    def __init__(self) -> None:
        self._local = threading.local()
        self._setup = threading.Lock()
        self._is_ready = False
        self.topology = ONE_SERVER
        self.rows_read = 0
        self.forbidden_settings: set[str] = set()  # by the user's profile, as far as queries have shown

    def query(self, template: jinja2.Template, limits: Limits | None = None, /, **values: Any) -> list[dict[str, Any]]:
        """The template can ask about the `topology`."""
        self.prepare()
        return self.run(template.render(topology=self.topology, **values), limits)

    def prepare(self) -> list[str]:
        """Runs the migrations that are left, once the server can be reached. Returns their statements."""
        with self._setup:
            if self._is_ready:
                return []
            self.create_database()
            catalog = Catalog(self)
            self.topology = self.find_topology(catalog)
            statements = migrate(self, catalog, self.topology)
            self._is_ready = True
            return statements

    def plan(self) -> list[str]:
        """The statements that `prepare` would run. Changes nothing."""
        return plan(catalog := Catalog(self), self.find_topology(catalog))

    def find_topology(self, catalog: Catalog) -> Topology:
        return ONE_SERVER

    def is_behind(self) -> bool:
        """Whether this thread's queries go to a replica that lacks some rows, for want of a better one."""
        return False

    def define(self, sql: str) -> None:
        """Runs a statement of a migration."""
        self.run(sql)

    def shards_of(self, visitor_ids: Sequence[bytes]) -> list[int]:
        """The shard to which each one's rows go."""
        if not self.topology.is_sharded:
            return [0] * len(visitor_ids)
        return [row["shard"] for row in self.query(template(__package__, "shards"), visitor_ids=visitor_ids)]

    def insert(self, row_format: RowFormat, rows: bytes, token: str) -> None:
        self.insert_columns(Columns(row_format, rows), token)

    def recheck(self) -> None:
        """After a failure, the server may come back empty or upgraded."""
        self._is_ready = False

    def insert_settings(self, token: str) -> dict[str, str | int]:
        return {
            "insert_deduplication_token": token,
            "deduplicate_blocks_in_dependent_materialized_views": 1,
            "async_insert": 0,
            "cast_ipv4_ipv6_default_on_conversion_error": 1,  # for a view that was made before ClickHouse 23
        }

    @abstractmethod
    def create_database(self) -> None: ...

    @abstractmethod
    def run(self, sql: str, limits: Limits | None = None) -> list[dict[str, Any]]:
        """Raises DatabaseError. Select binary columns through hex(). Embedded, only a SELECT takes limits."""

    @abstractmethod
    def insert_columns(self, columns: Columns, token: str) -> None:
        """ClickHouse ignores an insert whose token it has seen, so a retry must bring the same rows."""

    @abstractmethod
    def close(self) -> None: ...
