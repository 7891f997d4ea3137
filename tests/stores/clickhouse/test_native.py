import io
from importlib import metadata
from types import SimpleNamespace

import clickhouse_driver
from clickhouse_driver import defines
from clickhouse_driver.bufferedwriter import BufferedSocketWriter
from clickhouse_driver.streams.native import BlockOutputStream

from tracio._core.events.columns import Columns
from tracio._core.events.row import COLUMNS, ROW_FORMAT
from tracio.stores.clickhouse.native import PackedRowsClient


def sent(client, data):
    """What the client would write to a server."""
    connection, written = client.connection, io.BytesIO()
    out = BufferedSocketWriter(SimpleNamespace(sendall=written.write), defines.BUFFER_SIZE)
    connection.server_info = connection.context.server_info = SimpleNamespace(used_revision=defines.CLIENT_REVISION)
    connection.fout, connection.block_out = out, BlockOutputStream(out, connection.context)
    client.receive_profile_events = lambda: None
    client.make_query_settings({"strings_as_bytes": True})
    client.send_data(SimpleNamespace(columns_with_types=COLUMNS), data)
    return written.getvalue()


def test_packed_rows_go_out_exactly_as_the_driver_would_send_their_values():
    sizes = {"UInt8": 1, "UInt16": 2, "UInt32": 4, "UInt64": 8, "Enum8": 1}
    samples = {
        **{kind: (2, (2).to_bytes(size, "little")) for kind, size in sizes.items()},
        "Array(UInt8)": ([0, 7], b"\2\0\7"),
        "Array(UInt16)": ([7], b"\1\7\0"),
        "Array(Int32)": ([-2], b"\1\xfe\xff\xff\xff"),
        "Array(String)": ([b"ab"], b"\1\2ab"),
        "Float32": (1.0, b"\0\0\x80\x3f"),
        "FixedString": (b"v" * 20, b"v" * 20),
        "String": (b"s" * 200, b"\xc8\x01" + b"s" * 200),
    }
    values, packed = zip(*(samples.get(kind) or samples[kind.partition("(")[0]] for _, kind in COLUMNS), strict=True)
    theirs = sent(clickhouse_driver.Client("127.0.0.1"), [list(values) for _ in range(3)])
    assert sent(PackedRowsClient("127.0.0.1"), [Columns(ROW_FORMAT, b"".join(packed) * 3)]) == theirs


def test_only_the_driver_that_is_tested_here_can_be_installed():
    assert f"clickhouse-driver=={clickhouse_driver.__version__}" in metadata.requires("tracio")
