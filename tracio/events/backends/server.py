"""A ClickHouse server, through clickhouse-driver and the native protocol."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import urlsplit

from clickhouse_driver import errors
from clickhouse_driver.util.helpers import parse_url

from tracio._core.events.rows import RowFormat
from tracio.events.backends.database import MAX_QUERY_BYTES, Database, Limits, insert_into
from tracio.events.backends.native import Client
from tracio.schema.catalog import Catalog, DatabaseError
from tracio.schema.migrate import plan

CONNECT_TIMEOUT_S = 3
REPLY_TIMEOUT_S = 30
UNKNOWN_DATABASE = 81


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
        self._clients: list[Client] = []

    def create_database(self) -> None:
        """Only if it is missing, as a user who may not create databases can still use one."""
        if not self._exists():
            with closing(self._outside()) as outside:
                outside.run(f"CREATE DATABASE IF NOT EXISTS {self._quoted_name}")

    def plan(self) -> list[str]:
        """With what it takes to run them in clickhouse-client."""
        use = f"USE {self._quoted_name}"
        if self._exists():
            statements = super().plan()
            return [use, *statements] if statements else []
        with closing(self._outside()) as outside:
            return [f"CREATE DATABASE IF NOT EXISTS {self._quoted_name}", use, *plan(Catalog(outside, exists=False))]

    def run(self, sql: str, limits: Limits | None = None) -> list[dict[str, Any]]:
        client, settings = self._client(), {"max_query_size": MAX_QUERY_BYTES, **(limits or {})}
        with _translated(client):
            rows, columns = client.execute(sql, with_column_types=True, settings=settings)
        self.rows_read += client.last_query.progress.rows
        return [{name: value for (name, _), value in zip(columns, row, strict=True)} for row in rows]

    def insert(self, row_format: RowFormat, rows: bytes, token: str) -> None:
        self.prepare()
        client = self._client()
        with _translated(client):
            client.execute(
                f"{insert_into(row_format)} VALUES", [(row_format, rows)], settings=self.insert_settings(token)
            )

    def close(self) -> None:
        while self._clients:
            self._clients.pop().disconnect()

    @property
    def _quoted_name(self) -> str:
        name: str = self._options.get("database", "default")
        return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"

    def _exists(self) -> bool:
        try:
            self.run("SELECT 1")
        except DatabaseError as error:
            if error.code != UNKNOWN_DATABASE:
                raise
            return False
        return True

    def _outside(self) -> "ServerDatabase":
        """The same server, in the one database that is always there."""
        return ServerDatabase(urlsplit(self._url)._replace(path="/system").geturl())

    def _client(self) -> Client:
        if not hasattr(self._local, "client"):
            self._local.client = Client(self._host, **self._options)
            self._clients.append(self._local.client)
        client: Client = self._local.client
        return client
