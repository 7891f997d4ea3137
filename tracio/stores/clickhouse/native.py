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

from tracio._core.events.columns import Columns


class PackedRowsClient(clickhouse_driver.Client):  # type: ignore[misc]
    def send_data(self, sample_block: Any, data: list[Columns], **_: Any) -> None:
        """`execute` calls this with the data of an INSERT: here, blocks of packed events."""
        for columns in data:
            self._send_block(columns)
            self.receive_profile_events()
        self.connection.send_data(ColumnOrientedBlock())  # an empty block ends the insert
        self.receive_profile_events()

    def _send_block(self, columns: Columns) -> None:
        connection, out = self.connection, self.connection.block_out.fout
        write_varint(ClientPacketTypes.DATA, connection.fout)
        write_binary_str("", connection.fout)  # no temporary table
        BlockInfo().write(out)
        revision = connection.server_info.used_revision
        columns.write_block(out.write, revision >= defines.DBMS_MIN_REVISION_WITH_CUSTOM_SERIALIZATION)
        connection.block_out.finalize()
