import contextlib
import os
import tarfile
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.harness import devices
from tests.harness.processes import eventually, free_port
from tests.harness.server import Tracio
from tracio.base.errors import OperatorError
from tracio.events.ingest.batch import HEADER, Batch, DamagedBatch, decode, encode
from tracio.events.ingest.plan import DamagedPlan, read_plan
from tracio.events.ingest.spool import ABANDONED_AFTER_S, Spool
from tracio.migrations import m0002_spool

LINKED_IDS = ["", "é" * 100, "\0\t'"]


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    """Real rows, left in the spool by a server whose ClickHouse is down."""
    data_dir = tmp_path_factory.mktemp("spool") / "data"
    with Tracio(data_dir, "--clickhouse", f"clickhouse://127.0.0.1:{free_port()}", workers=1) as server:
        client = server.client(server.add_site())
        for linked_id in LINKED_IDS:
            client.identify(devices.laptop(), linked_id)
        eventually(lambda: server.metrics()["tracio_events_spooled_total"] == len(LINKED_IDS))
    spool = Spool(data_dir)
    return Batch(b"".join(spool.read(name).rows for name in spool.scan()), len(LINKED_IDS))


def test_rows_are_packed_as_the_columns_say(batch):
    rows = [batch.row_format.unpack(row) for row in batch.split()]
    assert [row["match"] for row in rows] == ["new", "token", "token"]
    assert [row["linked_id"].decode() for row in rows] == LINKED_IDS
    assert {row["timezone"].decode() for row in rows} == {devices.laptop()["timezone"]}


def test_a_file_cut_at_any_byte_gives_its_whole_rows(batch):
    data, rows = encode(batch), batch.split()
    for size in range(len(data) + 1):
        room = size - (len(data) - len(batch.rows))
        count = sum(len(b"".join(rows[: n + 1])) <= room for n in range(len(rows)))
        assert decode(data[:size]) == Batch(b"".join(rows[:count]), count)


def test_damage_and_a_newer_format_are_told_apart(batch):
    data = encode(batch)
    with pytest.raises(DamagedBatch):
        decode(data[:-1] + b"?")
    with pytest.raises(OperatorError, match="newer release"):
        decode(data[:4] + b"\x03" + data[5:-1] + b"?")


def test_any_flipped_bit_of_the_header_but_the_checksums_loses_nothing(batch):
    for bit in range(18 * 8):
        data = bytearray(encode(batch))
        data[bit // 8] ^= 1 << bit % 8
        if bit < 14 * 8:
            assert decode(bytes(data)) == batch
        else:
            with pytest.raises(DamagedBatch):
                decode(bytes(data))


def test_the_spool_counts_whole_blocks(batch, tmp_path):
    spool = Spool(tmp_path)
    added = sum(spool.add(batch) for _ in range(10))
    assert added == sum(spool.scan().values()) > sum(path.stat().st_blocks * 512 for path in spool.path.iterdir())


@pytest.mark.parametrize(
    "text",
    ["", "null", "{}", '"ab"', "[1, 2]", '["t", []]', '["../t", ["a"]]', '["t", ["A", "b"]]', '["t", ["a", "B"]]'],
)
def test_a_damaged_plan_is_not_taken_for_a_finished_one(tmp_path, text):
    (tmp_path / "plan").write_text(text)
    with pytest.raises(DamagedPlan):
        read_plan(tmp_path / "plan", ["a", "b"])


@given(st.binary() | st.text('[]",abt\\ud8').map(str.encode), st.integers(0, 16), st.integers(0, 3))
def test_any_bytes_are_a_plan_or_damage(tmp_path_factory, noise, at, cut):
    path, whole = tmp_path_factory.getbasetemp() / "plan", b'["t",["a","b"]]'
    path.write_bytes(whole[:at] + noise + whole[at + cut :])
    with contextlib.suppress(DamagedPlan):
        assert "b" not in (names := read_plan(path, ["a", "b"]).names) or "a" in names or names == ["b"]


def test_a_half_written_file_is_adopted_only_once_abandoned(batch, tmp_path):
    spool = Spool(tmp_path)
    (spool.path / ".1-1.batch").write_bytes(encode(batch)[:-5])
    assert spool.scan() == {}
    os.utime(spool.path / ".1-1.batch", (0, time.time() - ABANDONED_AFTER_S - 1))
    assert [spool.read(name).size for name in spool.scan()] == [2]


def test_files_of_the_first_format_are_converted_once_and_damaged_ones_are_left(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "releases/0.1.0/backup.tar.gz") as backup:
        old = next(backup.extractfile(each).read() for each in backup if each.name.endswith(".batch"))
    spool, rows = Spool(tmp_path), old[HEADER.size :]
    cut = old[:10] + (2 * len(rows)).to_bytes(4, "little") + bytes(4) + rows + rows[:30]
    files = {"whole": old, "flipped": b"?" + old[1:], "cut": cut, "damaged": old[:-1] + b"?"}
    for name, data in files.items():
        (spool.path / f"{name}.batch").write_bytes(data)
    aside = spool.set_aside("whole.batch", old)
    for _ in range(2):
        m0002_spool.migrate(tmp_path)
        assert [spool.read(f"{name}.batch").rows for name in ("whole", "flipped", "cut")] == [rows] * 3
    assert decode(aside.read_bytes()).rows == rows
    assert (spool.path / "damaged.batch").read_bytes() == files["damaged"]
