"""A ClickHouse server or cluster, through clickhouse-driver and the native protocol."""

import logging
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import urlsplit

from clickhouse_driver import errors
from clickhouse_driver.util.helpers import parse_url

from tracio._core.events.columns import Columns
from tracio.base.sql import quoted, template
from tracio.stores.clickhouse import replicas
from tracio.stores.clickhouse.database import MAX_QUERY_BYTES, Database, Limits, insert_into
from tracio.stores.clickhouse.native import PackedRowsClient
from tracio.stores.clickhouse.schema.catalog import Catalog, DatabaseError, require_version
from tracio.stores.clickhouse.schema.migrate import BY_HAND, create_database, plan
from tracio.stores.clickhouse.schema.topology import Topology, find_topology
from tracio.stores.clickhouse.unlogged import UNLOGGED, detach_texts

log = logging.getLogger(__name__)

CONNECT_TIMEOUT_S = 3
REPLY_TIMEOUT_S = 30
REPLICA_CHECK_S = 1.0
FORBIDDEN_SETTING = 452


@contextmanager
def _translated(client: PackedRowsClient) -> Iterator[None]:
    try:
        yield
    except errors.ServerException as error:
        raise DatabaseError(error.message, error.code) from None
    except (errors.Error, OSError, EOFError) as error:
        client.disconnect()
        raise DatabaseError(str(error) or type(error).__name__) from None


class ServerDatabase(Database):
    is_shared = True

    def __init__(self, url: str, cluster: str = "", timeout_s: float | None = None) -> None:
        super().__init__()
        self._url = url
        self._cluster = cluster
        self._host, options = parse_url(url)
        self._options = {"connect_timeout": CONNECT_TIMEOUT_S, "send_receive_timeout": REPLY_TIMEOUT_S, **options}
        if timeout_s:
            self._options |= {"connect_timeout": timeout_s, "send_receive_timeout": timeout_s}
        self._timeout_s = timeout_s
        self._name: str = options.get("database", "default")
        self._clients: list[PackedRowsClient] = []

    def create_database(self) -> None:
        """Only if it is missing, as a user who may not create databases can still use one."""
        if self.exists():
            return
        with closing(self.outside()) as outside:
            try:
                outside.topology = self.topology_to_make(outside)
                outside.run(create_database(self._name, outside.topology))
            except DatabaseError as error:
                raise DatabaseError(f"cannot create the database; {BY_HAND}: {error}", error.code) from None

    def plan(self) -> list[str]:
        """The statements, after the CREATE DATABASE and USE that clickhouse-client needs."""
        use = f"USE {quoted(self._name)}"
        if self.exists():
            statements = super().plan()
            return [use, *statements] if statements else []
        with closing(self.outside()) as outside:
            topology = self.topology_to_make(outside)
            return [create_database(self._name, topology), use, *plan(Catalog(outside, exists=False), topology)]

    def require_supported(self) -> None:
        """Raises Unsupported for a server that is too old, or a cluster that is set up wrongly."""
        with closing(self.outside()) as outside:
            self.find_topology(Catalog(self)) if self.exists() else self.topology_to_make(outside)

    def find_topology(self, catalog: Catalog) -> Topology:
        return find_topology(self, catalog, self._name, self._cluster)

    def is_behind(self) -> bool:
        """Tries each of the URL's addresses, and stays on the first replica that is up to date."""
        self._local.next_check = time.monotonic() + REPLICA_CHECK_S
        if not replicas.has_copies(self.topology):
            return False
        connection = self._client().connection
        for _ in connection.hosts.copy():
            if not replicas.is_behind(self._select, self.topology):
                return False
            connection.disconnect()
            connection.hosts.rotate(-1)
        return True

    def run(self, sql: str, limits: Limits | None = None) -> list[dict[str, Any]]:
        self._leave_late_replica()
        settings = {"max_query_size": MAX_QUERY_BYTES, **(limits or {})}
        if sql.lstrip().startswith("INSERT"):
            self._write(sql, None, settings)
            return []
        rows = self._select(sql, settings)
        self.rows_read += self._client().last_query.progress.rows
        return rows

    def insert_columns(self, columns: Columns, token: str) -> None:
        self.prepare()
        self._leave_late_replica()
        self._write(f"{insert_into(columns.row_format)} VALUES", [columns], self.insert_settings(token))

    def close(self) -> None:
        while self._clients:
            self._clients.pop().disconnect()

    def outside(self) -> "ServerDatabase":
        """The same server, in the one database that is always there."""
        outside = ServerDatabase(urlsplit(self._url)._replace(path="/system").geturl(), timeout_s=self._timeout_s)
        outside.forbidden_settings = self.forbidden_settings
        return outside

    def exists(self) -> bool:
        """Asked from outside, since a server hangs up on a client that names a missing database.

        Every use of a server begins with this, so here one that is too old is refused.
        """
        with closing(self.outside()) as outside:
            require_version(outside)
            return bool(outside.run(template(__package__, "database").render(name=self._name)))

    def topology_to_make(self, outside: "ServerDatabase") -> Topology:
        return find_topology(outside, Catalog(outside, exists=False), self._name, self._cluster)

    def _leave_late_replica(self) -> None:
        if time.monotonic() >= getattr(self._local, "next_check", 0.0):
            self.is_behind()

    def _select(self, sql: str, settings: Mapping[str, str | int] | None = None) -> list[dict[str, Any]]:
        rows, columns = self._execute(sql, None, settings or {})
        return [{name: value for (name, _), value in zip(columns, row, strict=True)} for row in rows]

    def _write(self, sql: str, data: object, settings: Mapping[str, str | int]) -> None:
        has_quorum = replicas.has_copies(self.topology)
        quorum = replicas.quorum_settings(self._select, self.topology) if has_quorum else {}
        self._execute(sql, data, {**settings, **quorum})

    def _execute(self, sql: str, data: object, settings: Mapping[str, str | int]) -> Any:
        """A server refuses a query with a forbidden setting before it runs or logs it, so it goes again without."""
        client, wanted = self._client(), {**replicas.query_settings(self.topology), **settings, **UNLOGGED}
        while True:
            allowed = {name: value for name, value in wanted.items() if name not in self.forbidden_settings}
            is_logged = not UNLOGGED.keys() <= allowed.keys()
            text, tables = detach_texts(sql) if is_logged else (sql, [])
            try:
                with _translated(client):
                    return client.execute(text, data, with_column_types=True, external_tables=tables, settings=allowed)
            except DatabaseError as error:
                named = re.search(r"Setting (\w+) should", str(error))
                if error.code != FORBIDDEN_SETTING or not named or named[1] not in allowed:
                    raise
                self.forbidden_settings.add(named[1])
                log.warning(
                    "the ClickHouse user's profile forbids a setting, so tracio goes without it; lift the constraint",
                    extra={"setting": named[1], "wanted": allowed[named[1]]},
                )

    def _client(self) -> PackedRowsClient:
        if not hasattr(self._local, "client"):
            self._local.client = PackedRowsClient(self._host, **self._options)
            self._clients.append(self._local.client)
        client: PackedRowsClient = self._local.client
        return client
