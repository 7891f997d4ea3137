"""ClickHouse in this process, through chdb."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import chdb

from tracio.events.database import INSERT, Database, DatabaseError
from tracio.events.queries import literal

# The three compile_* settings are off because the JIT cannot run under systemd's MemoryDenyWriteExecute.
_SESSION = (
    "SET output_format_json_quote_64bit_integers = 0, compile_expressions = 0, compile_aggregate_expressions = 0, "
    "compile_sort_description = 0"
)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, chdb.ChdbError) as error:
        code = re.search(r"Code: (\d+)", str(error))
        raise DatabaseError(str(error), int(code[1]) if code else None) from None


class EmbeddedDatabase(Database):
    def __init__(self, directory: Path) -> None:
        super().__init__()
        # chdb takes over fatal signals, and a crashed process then lingers instead of being restarted.
        chdb._chdb.set_signal_handlers_enabled(False)
        directory.mkdir(mode=0o700, exist_ok=True)
        self._target = f"{directory}?config-file={files(__package__) / 'sql' / 'embedded.xml'}"
        self._connections: list[Any] = []

    def create_database(self) -> None:
        """Each connection does, before it enters the database."""

    def run(self, sql: str) -> list[dict[str, Any]]:
        with _translated():
            text = self._connection().query(sql, "JSONEachRow").bytes()
        return [json.loads(line.decode(errors="replace")) for line in text.splitlines()]

    def insert(self, rows: bytes, token: str) -> None:
        self.prepare()
        settings = ", ".join(f"{name} = {literal(value)}" for name, value in self.insert_settings(token).items())
        with _translated(), self._connection().send_insert(f"{INSERT} SETTINGS {settings}", "RowBinary") as inserter:
            inserter.append(rows)
            inserter.finish()

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()

    def _connection(self) -> Any:
        if not hasattr(self._local, "connection"):
            connection = chdb.connect(self._target)
            for statement in ("CREATE DATABASE IF NOT EXISTS tracio", "USE tracio", _SESSION):
                connection.query(statement)
            self._connections.append(connection)
            self._local.connection = connection
        return self._local.connection
