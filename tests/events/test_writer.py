"""Events through faults, on both back ends."""

import os
import queue
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import devices
from tests.harness.processes import eventually, free_port
from tests.harness.proxies import make_certificate
from tests.harness.server import Tracio
from tests.harness.stores import ClickHouse, query_embedded
from tracio import ApiError
from tracio._core.events.row import ROW_FORMAT
from tracio._core.events.rows import RowFormat
from tracio.base.clock import now_ms
from tracio.base.shared_memory import SharedMemory
from tracio.events.ingest.batch import Batch, encode
from tracio.events.ingest.spool import Spool
from tracio.events.ingest.writer import MAX_LAG_MS, Writer
from tracio.stores.clickhouse.server import ServerDatabase
from tracio.stores.journal.store import Journal

COUNTS = """SELECT (SELECT count() FROM {0}.events), (SELECT uniqExact(visitor_id, timestamp, suffix) FROM {0}.events),
    (SELECT sum(events) FROM {0}.events_hourly), (SELECT sum(events) FROM {0}.events_daily)"""


def visit(server, site, count, linked_id=None):
    client = server.client(site)
    return [client.identify(devices.laptop(), linked_id).event_id for _ in range(count)]


def written(server, count):
    eventually(
        lambda: (now := server.metrics())["tracio_events_written_total"] >= count and not now["tracio_spool_bytes"]
    )


@pytest.mark.extended
def test_stopping_flushes_every_event_and_the_rollups_agree(start, clickhouse, tmp_path):
    database = f"t{uuid.uuid4().hex}"
    with Tracio(tmp_path / "data", "--clickhouse", clickhouse.url(database)) as server:
        server.await_tables(site := server.add_site())
        first, *_ = visit(server, site, 1500)
    assert clickhouse.query(COUNTS.format(database)) == [(1500,) * 4]
    assert start(server).event(site, first)["identification"]["visitor_found"] is False


@pytest.mark.parametrize("fault", ["kill", pytest.param("freeze", marks=pytest.mark.extended)])
def test_events_wait_out_an_outage_in_the_spool(start, tmp_path, fault):
    certificate, key = make_certificate(tmp_path)
    clickhouse = start(ClickHouse(tmp_path / "clickhouse", tls=(certificate, key)))
    url = clickhouse.url("t", clickhouse.tls_port).replace("clickhouse:", "clickhouses:") + f"?ca_certs={certificate}"
    server = start(Tracio(tmp_path / "data", "--clickhouse", url, workers=1))
    site = server.add_site()
    visit(server, site, 10)
    written(server, 10)

    getattr(clickhouse, fault)()
    waiting = visit(server, site, 500)
    eventually(lambda: server.metrics()["tracio_events_spooled_total"] == 510)
    assert server.metrics()["tracio_spool_bytes"] > 0
    if fault == "kill":
        with pytest.raises(ApiError, match="503 service_unavailable"):
            server.event(site, waiting[0])
    clickhouse.start() if fault == "kill" else clickhouse.thaw()
    written(server, 510)
    assert clickhouse.query(COUNTS.format("t")) == [(510,) * 4]
    assert "p@ss" not in server.log and "p%40ss" not in server.log


@pytest.mark.extended
@pytest.mark.slow
def test_a_repeated_insert_is_stored_and_counted_once(tmp_path):
    """The writer dies between an insert and the deletion of its files: the spool is put back as it was then."""
    down = Tracio(tmp_path / "data", "--clickhouse", f"clickhouse://127.0.0.1:{free_port()}", workers=1)
    with down:
        visit(down, down.add_site(), 300)
    spool = Spool(down.data_dir)
    (spool.path / "insert.json").write_text(f'["token", {list(spool.scan())}]'.replace("'", '"'))
    files = {path: path.read_bytes() for path in spool.path.iterdir()}
    for _ in range(2):
        for path, data in files.items():
            path.write_bytes(data)
        with Tracio(down.data_dir, workers=1) as server:
            written(server, 300)
    assert query_embedded(down.data_dir, COUNTS.format("tracio")) == (300,) * 4


@pytest.mark.slow
def test_a_killed_admin_process_is_restarted_and_loses_nothing(tmp_path):
    with Tracio(tmp_path / "data", workers=1) as server:
        site = server.add_site()
        for _ in range(2):
            event_ids = visit(server, site, 300)
            os.kill(server.children()["admin"], signal.SIGKILL)
            eventually(lambda last=event_ids[-1]: server.event(site, last), tolerate=Exception)
    assert query_embedded(server.data_dir, COUNTS.format("tracio")) == (600,) * 4


@pytest.mark.slow
def test_one_rejected_event_and_one_damaged_file_are_set_aside(tmp_path):
    with Tracio(tmp_path / "data", workers=1) as server:
        site = server.add_site()
        server.event(site, *visit(server, site, 1))
    query_embedded(server.data_dir, "ALTER TABLE tracio.events ADD CONSTRAINT picky CHECK linked_id != 'poison'")
    (server.data_dir / "spool" / "0-0.batch").write_bytes(b"not what a worker wrote")
    with server:
        visit(server, site, 20), visit(server, site, 1, "poison"), visit(server, site, 20)
        written(server, 40)
        assert server.metrics()["tracio_events_rejected_total"] == 1
    kept = [path.read_bytes() for path in (server.data_dir / "rejected").iterdir()]
    assert sorted(b"poison" in data for data in kept) == [False, True]
    assert "set aside an event" in server.log
    assert query_embedded(server.data_dir, COUNTS.format("tracio")) == (41,) * 4


@pytest.mark.parametrize("store", ["embedded", pytest.param("server", marks=pytest.mark.extended)])
def test_no_spool_file_blocks_the_others(start, tmp_path, request, store):
    with Tracio(tmp_path / "data", "--clickhouse", f"clickhouse://127.0.0.1:{free_port()}", workers=1) as down:
        visit(down, down.add_site(), 5)
    spool, wider = Spool(down.data_dir), RowFormat([*ROW_FORMAT.columns, ("later", "UInt8")])
    row = spool.read(next(iter(spool.scan()))).split()[0]
    data = encode(Batch(row, 1))
    (spool.path / "0-flipped.batch").write_bytes(data[:4] + b"\x03" + data[5:])
    (spool.path / "0-newer.batch").write_bytes(data[:4] + b"\x03" + data[5:].replace(b"site", b"SITE"))
    (spool.path / "0-wider.batch").write_bytes(encode(Batch(row + b"\1", 1, wider)))
    (spool.path / "0-cut.batch").write_bytes(data[:-1])
    (spool.path / "insert.json").write_text("[1, 2]")
    flags = ["--clickhouse", request.getfixturevalue("clickhouse").url("blocked")] if store == "server" else []
    written(server := start(Tracio(down.data_dir, *flags, workers=1)), 6)
    counts = [f"tracio_{name}_total" for name in ("events_written", "events_rejected", "spool_files_set_aside")]
    assert [server.metrics()[name] for name in counts] == [6, 1, 1]
    assert len(list(spool.rejected.iterdir())) == 2
    assert all(
        text in server.log for text in ("cut short", "newer release", "the table lacks", "last insert is damaged")
    )


def test_inserts_give_way_to_other_work_unless_a_reader_waits_or_the_writer_is_behind(clickhouse, tmp_path):
    nicenesses, usual = queue.Queue(), os.nice(0)

    class Watched(ServerDatabase):
        def insert_columns(self, columns, token):
            super().insert_columns(columns, token)
            nicenesses.put(os.nice(0) - usual)

    Journal.open(tmp_path)
    spool, background = Spool(tmp_path), ThreadPoolExecutor(1, initializer=os.nice, initargs=[1])
    writer = Writer(spool, Watched(clickhouse.url(f"t{uuid.uuid4().hex}")), SharedMemory.create(1), background)

    def next_insert():
        spool.add(Batch(ROW_FORMAT.blank_row(), 1))
        writer.write_in_turn()
        return nicenesses.get_nowait()

    assert next_insert() == 1
    writer.wake()
    assert next_insert() == 0
    writer.written_until_ms = now_ms()
    assert next_insert() == 1
    writer.written_until_ms = now_ms() - 2 * MAX_LAG_MS
    assert next_insert() == 0


def test_at_the_spools_limit_identification_goes_on_and_drops_are_counted(start, tmp_path):
    flags = ["--clickhouse", f"clickhouse://127.0.0.1:{free_port()}", "--spool-limit-mb", 1]
    server = start(Tracio(tmp_path / "data", *flags, workers=1))
    client = server.client(server.add_site())
    assert len({client.identify(devices.laptop(), tags={"a": "x" * 9000}).visitor_id for _ in range(300)}) == 1

    def counted():
        metrics = server.metrics()
        return metrics["tracio_events_spooled_total"] + metrics["tracio_events_dropped_total"] == 300 and metrics

    assert eventually(counted)["tracio_events_dropped_total"] > 150
    assert sum(path.stat().st_blocks * 512 for path in (server.data_dir / "spool").iterdir()) <= 1 << 20
    assert "dropping events" in server.log
