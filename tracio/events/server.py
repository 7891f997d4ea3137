"""A ClickHouse server, through clickhouse-driver and the native protocol."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from clickhouse_driver import errors
from clickhouse_driver.util.helpers import parse_url

from tracio.events.database import INSERT, MAX_QUERY_BYTES, Database, DatabaseError, Limits
from tracio.events.native import Client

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
        self._host, options = parse_url(url)
        self._options = {"connect_timeout": CONNECT_TIMEOUT_S, "send_receive_timeout": REPLY_TIMEOUT_S, **options}
        self._clients: list[Client] = []

    def create_database(self) -> None:
        """Only if it is missing, as a user who may not create databases can still use one."""
        try:
            self.run("SELECT 1")
        except DatabaseError as error:
            if error.code != UNKNOWN_DATABASE:
                raise
            name = self._options["database"].replace("\\", "\\\\").replace("`", "\\`")
            with Client(self._host, **{**self._options, "database": "system"}) as client, _translated(client):
                client.execute(f"CREATE DATABASE IF NOT EXISTS `{name}`")

    def run(self, sql: str, limits: Limits | None = None) -> list[dict[str, Any]]:
        client, settings = self._client(), {"max_query_size": MAX_QUERY_BYTES, **(limits or {})}
        with _translated(client):
            rows, columns = client.execute(sql, with_column_types=True, settings=settings)
        self.rows_read += client.last_query.progress.rows
        return [{name: value for (name, _), value in zip(columns, row, strict=True)} for row in rows]

    def insert(self, rows: bytes, token: str) -> None:
        self.prepare()
        client = self._client()
        with _translated(client):
            client.execute(f"{INSERT} VALUES", [rows], settings=self.insert_settings(token))

    def close(self) -> None:
        while self._clients:
            self._clients.pop().disconnect()

    def _client(self) -> Client:
        if not hasattr(self._local, "client"):
            self._local.client = Client(self._host, **self._options)
            self._clients.append(self._local.client)
        client: Client = self._local.client
        return client
