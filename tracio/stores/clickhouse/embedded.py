"""ClickHouse in this process, through chdb."""

import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import chdb
import msgspec

from tracio._core.events.columns import Columns
from tracio.base.disk import Disk
from tracio.base.sql import literal
from tracio.stores.clickhouse import definitions
from tracio.stores.clickhouse.database import MAX_QUERY_BYTES, Database, Limits, insert_into
from tracio.stores.clickhouse.schema.catalog import DatabaseError

# The three compile_* settings are off because the JIT cannot run under systemd's MemoryDenyWriteExecute.
# The rest spare small queries two hand-overs between threads, and a cache that they never hit.
_SESSION = (
    "SET output_format_json_quote_64bit_integers = 0, compile_expressions = 0, compile_aggregate_expressions = 0, "
    "compile_sort_description = 0, local_filesystem_read_method = 'pread', use_query_condition_cache = 0, "
    f"output_format_parallel_formatting = 0, max_query_size = {MAX_QUERY_BYTES}"
)
_ROWS = msgspec.json.Decoder(dict[str, Any])
_ONE_THREAD = {"max_threads": 1, "input_format_parallel_parsing": 0}  # more would take cores from identification


def _settings(values: Mapping[str, str | int]) -> str:
    return "SETTINGS " + ", ".join(f"{name} = {literal(value)}" for name, value in values.items())


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, chdb.ChdbError) as error:
        code = re.search(r"Code: (\d+)", str(error))
        raise DatabaseError(str(error), int(code[1]) if code else None) from None


class EmbeddedDatabase(Database):
    is_shared = False

    def __init__(self, directory: Path) -> None:
        super().__init__()
        # chdb takes over fatal signals, and a crashed process then lingers instead of being restarted.
        chdb._chdb.set_signal_handlers_enabled(False)  # type: ignore[attr-defined]
        directory.mkdir(mode=0o700, exist_ok=True)
        definitions.restore(directory)
        self._directory = directory
        self._loss: definitions.DefinitionLost | None = None
        self._target = f"{directory}?config-file={files(__package__) / 'embedded.xml'}"
        self._connections: list[Any] = []
        self._block = os.fdopen(os.memfd_create("tracio-insert"), "wb")  # overwritten, since new pages cost more
        self._inserting = threading.Lock()

    def create_database(self) -> None:
        """Nothing to do: each new connection creates it if it is missing."""

    def define(self, sql: str) -> None:
        if Disk(self._directory).is_full:
            raise DatabaseError("the disk is full; free some space")
        try:
            with definitions.guarded(self._directory):
                self.run(sql)
        except definitions.DefinitionLost as loss:
            self._loss = loss
            raise
        except OSError as error:
            raise DatabaseError(str(error)) from None

    def run(self, sql: str, limits: Limits | None = None) -> list[dict[str, Any]]:
        with _translated():
            result = self._connection().query(f"{sql}\n{_settings(limits)}" if limits else sql, "JSONEachRow")
        self.rows_read += result.storage_rows_read()
        return _ROWS.decode_lines(result.bytes().decode(errors="replace"))

    def insert_columns(self, columns: Columns, token: str) -> None:
        """From a file in memory. chdb's send_insert reports success when the table refuses the rows, and loses them."""
        self.prepare()
        into, settings = insert_into(columns.row_format), _settings(self.insert_settings(token) | _ONE_THREAD)
        with self._inserting, _translated():
            self._block.seek(0)
            columns.write_block(self._block.write)
            self._block.truncate()
            source = f"/proc/self/fd/{self._block.fileno()}"
            self._connection().query(f"{into} FROM INFILE '{source}' {settings} FORMAT Native")

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()
        self._block.close()

    def _connection(self) -> Any:
        if self._loss:  # whichever thread met it, the writer's ends the process
            raise self._loss
        if not hasattr(self._local, "connection"):
            connection = chdb.connect(self._target)
            for statement in ("CREATE DATABASE IF NOT EXISTS tracio", "USE tracio", _SESSION):
                connection.query(statement)
            self._connections.append(connection)
            self._local.connection = connection
        return self._local.connection
