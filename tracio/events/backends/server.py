"""A ClickHouse server, through clickhouse-driver and the native protocol."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import urlsplit

from clickhouse_driver import errors
from clickhouse_driver.util.helpers import parse_url

from tracio._core.events.rows import RowFormat
from tracio.events.backends.database import MAX_QUERY_BYTES, Database, Limits, insert_into
from tracio.events.backends.native import Client
from tracio.events.backends.unlogged import UNLOGGED, detach_texts
from tracio.schema.catalog import Catalog, DatabaseError
from tracio.schema.migrate import BY_HAND, plan
from tracio.sql import template

log = logging.getLogger(__name__)

CONNECT_TIMEOUT_S = 3
REPLY_TIMEOUT_S = 30
FORBIDDEN_SETTING = 452


@contextmanager
def _translated(client: Client) -> Iterator[None]:
    try:
        yield
    except errors.ServerException as error:
        raise DatabaseError(error.message, error.code) from None
    except (errors.Error, OSError, EOFError) as error:
        client.disconnect()
        raise DatabaseError(str(error) or type(error).__name__) from None


class ServerDatabase(Database):
    is_shared = True

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = url
        self._host, options = parse_url(url)
        self._options = {"connect_timeout": CONNECT_TIMEOUT_S, "send_receive_timeout": REPLY_TIMEOUT_S, **options}
        self._name: str = options.get("database", "default")
        self._clients: list[Client] = []

    def create_database(self) -> None:
        """Only if it is missing, as a user who may not create databases can still use one."""
        if self._exists():
            return
        with closing(self.outside()) as outside:
            try:
                outside.run(f"CREATE DATABASE IF NOT EXISTS {self._quoted_name}")
            except DatabaseError as error:
                raise DatabaseError(f"cannot create the database; {BY_HAND}: {error}", error.code) from None

    def plan(self) -> list[str]:
        """With what it takes to run them in clickhouse-client."""
        use = f"USE {self._quoted_name}"
        if self._exists():
            statements = super().plan()
            return [use, *statements] if statements else []
        with closing(self.outside()) as outside:
            return [f"CREATE DATABASE IF NOT EXISTS {self._quoted_name}", use, *plan(Catalog(outside, exists=False))]

    def run(self, sql: str, limits: Limits | None = None) -> list[dict[str, Any]]:
        rows, columns = self._execute(sql, None, {"max_query_size": MAX_QUERY_BYTES, **(limits or {})})
        self.rows_read += self._client().last_query.progress.rows
        return [{name: value for (name, _), value in zip(columns, row, strict=True)} for row in rows]

    def insert(self, row_format: RowFormat, rows: bytes, token: str) -> None:
        self.prepare()
        self._execute(f"{insert_into(row_format)} VALUES", [(row_format, rows)], self.insert_settings(token))

    def close(self) -> None:
        while self._clients:
            self._clients.pop().disconnect()

    def outside(self) -> "ServerDatabase":
        """The same server, in the one database that is always there."""
        outside = ServerDatabase(urlsplit(self._url)._replace(path="/system").geturl())
        outside.forbidden_settings = self.forbidden_settings
        return outside

    def _execute(self, sql: str, data: object, settings: Mapping[str, str | int]) -> Any:
        """A server refuses a query with a forbidden setting before it runs or logs it, so it goes again without."""
        client = self._client()
        while True:
            allowed = {name: v for name, v in {**settings, **UNLOGGED}.items() if name not in self.forbidden_settings}
            is_logged = self.is_modern and not UNLOGGED.keys() <= allowed.keys()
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

    @property
    def _quoted_name(self) -> str:
        return "`" + self._name.replace("\\", "\\\\").replace("`", "\\`") + "`"

    def _exists(self) -> bool:
        """Asked from outside, since a server hangs up on a client that names a missing database."""
        with closing(self.outside()) as outside:
            return bool(outside.run(template(__package__, "database").render(name=self._name)))

    def _client(self) -> Client:
        if not hasattr(self._local, "client"):
            self._local.client = Client(self._host, **self._options)
            self._clients.append(self._local.client)
        client: Client = self._local.client
        return client
