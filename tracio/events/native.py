"""clickhouse-driver, taught to insert packed events.

The driver wants a Python object for every value, which more than doubles the writer's cost per event.
"""

from typing import Any

import clickhouse_driver
from clickhouse_driver import defines
from clickhouse_driver.block import BlockInfo, ColumnOrientedBlock
from clickhouse_driver.protocol import ClientPacketTypes
from clickhouse_driver.varint import write_varint
from clickhouse_driver.writer import write_binary_str

from tracio._core.event import COLUMNS
from tracio._core.rows import to_columns


class Client(clickhouse_driver.Client):  # type: ignore[misc]
    def send_data(self, sample_block: Any, data: list[bytes], **_: Any) -> None:
        """`execute` calls this with the data of an INSERT: here, batches of packed events."""
        for rows in data:
            self._send_block(*to_columns(rows))
            self.receive_profile_events()
        self.connection.send_data(ColumnOrientedBlock())  # an empty block ends the insert
        self.receive_profile_events()

    def _send_block(self, count: int, columns: list[bytes]) -> None:
        connection, out = self.connection, self.connection.block_out.fout
        write_varint(ClientPacketTypes.DATA, connection.fout)
        write_binary_str("", connection.fout)  # no temporary table
        BlockInfo().write(out)
        write_varint(len(columns), out)
        write_varint(count, out)
        for (name, sql_type), values in zip(COLUMNS, columns, strict=True):
            write_binary_str(name, out)
            write_binary_str(sql_type, out)
            if connection.server_info.used_revision >= defines.DBMS_MIN_REVISION_WITH_CUSTOM_SERIALIZATION:
                out.write(b"\0")  # not sparse
            out.write(values)
        connection.block_out.finalize()
