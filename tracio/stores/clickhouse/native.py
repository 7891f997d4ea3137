"""clickhouse-driver, taught to insert packed events.

The driver wants a Python object for every value, which more than doubles the writer's cost per event. It has no
public way to send packed columns, so this overrides an internal. pyproject.toml therefore pins the driver's version,
and tests/stores/clickhouse/test_native.py compares the bytes with the driver's own.
"""

from typing import Any

import clickhouse_driver
from clickhouse_driver import defines
from clickhouse_driver.block import BlockInfo, ColumnOrientedBlock
from clickhouse_driver.protocol import ClientPacketTypes
from clickhouse_driver.varint import write_varint
from clickhouse_driver.writer import write_binary_str

from tracio._core.events.rows import RowFormat


class PackedRowsClient(clickhouse_driver.Client):  # type: ignore[misc]
    def send_data(self, sample_block: Any, data: list[tuple[RowFormat, bytes]], **_: Any) -> None:
        """`execute` calls this with the data of an INSERT: here, batches of packed events."""
        for row_format, rows in data:
            self._send_block(row_format, rows)
            self.receive_profile_events()
        self.connection.send_data(ColumnOrientedBlock())  # an empty block ends the insert
        self.receive_profile_events()

    def _send_block(self, row_format: RowFormat, rows: bytes) -> None:
        count, columns = row_format.to_columns(rows)
        connection, out = self.connection, self.connection.block_out.fout
        write_varint(ClientPacketTypes.DATA, connection.fout)
        write_binary_str("", connection.fout)  # no temporary table
        BlockInfo().write(out)
        write_varint(len(columns), out)
        write_varint(count, out)
        for (name, sql_type), values in zip(row_format.columns, columns, strict=True):
            write_binary_str(name, out)
            write_binary_str(sql_type, out)
            if connection.server_info.used_revision >= defines.DBMS_MIN_REVISION_WITH_CUSTOM_SERIALIZATION:
                out.write(b"\0")  # not sparse
            out.write(values)
        connection.block_out.finalize()
