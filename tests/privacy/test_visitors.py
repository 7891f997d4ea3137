"""Erasure, retention and exactly-once reads, checked in a ClickHouse server's own tables."""

import json
import shutil
import urllib.request
import uuid

import pytest

from tests.harness.processes import eventually
from tests.harness.records import lists_with
from tests.harness.server import Tracio
from tests.harness.stores import ClickHouse
from tests.harness.wire import first_contact, post
from tests.processes.admin.backend import Backend, ids
from tracio import ApiError
from tracio._core.events.row import ROW_FORMAT
from tracio._core.redis.keys import key_of_profile
from tracio.base.clock import DAY_MS, now_ms
from tracio.control.settings import Settings
from tracio.events.ingest.batch import Batch
from tracio.events.ingest.scrub import Scrubber
from tracio.events.ingest.spool import Spool
from tracio.stores.clickhouse.opening import open_database
from tracio.stores.clickhouse.schema.catalog import DatabaseError
from tracio.stores.journal.erasures import Erasure, ErasureLog
from tracio.stores.journal.store import Journal


def stored(clickhouse, database, condition):
    """The rows in each table that a visit or an update fills."""
    tables = "events", "event_addresses", "event_links", "event_updates"
    return [clickhouse.query(f"SELECT count() FROM {database}.{table} WHERE {condition}")[0][0] for table in tables]


def spooled(server):
    spool = Spool(server.data_dir)
    return [row for name in spool.scan() for row in spool.read(name).split()]


def export(backend, linked_id):
    headers = {"Authorization": f"Bearer {backend.site.secret_key}"}
    request = urllib.request.Request(f"{backend.server.admin_url}/v4/export?linked_id={linked_id}", headers=headers)
    with urllib.request.urlopen(request) as response:
        return [json.loads(line) for line in response]


def test_an_account_is_exported_and_erased_with_all_its_devices(backend):
    phone, laptop = backend.visit(1, "100.64.1.1", linked_id="ann"), backend.visit(2, "100.64.1.1")
    kept = backend.visit(3, "100.64.1.1", linked_id="bob")
    backend.patch(laptop, linked_id="ann")
    assert [event["event_id"] for event in export(backend, "ann")] == ids(phone, laptop)
    erased = backend.call("/v4/visitors", "DELETE", linked_id="ann")
    assert erased == {"visitor_ids": sorted([phone.visitor_id, laptop.visitor_id])}
    assert backend.found() == ids(kept)
    assert backend.event(kept)["velocity"]["ip_events"]["1_hour"] == 1
    assert backend.refusal(f"/v4/events/{phone.event_id}").status == 404
    assert backend.visit(1).visitor_id != phone.visitor_id


def test_tags_with_line_breaks_cannot_add_a_line_to_an_export(backend):
    records = [b'{"linked_id": "ann", "tags": {"a":\n{"event_id": "forged"}\r\n}}']
    post(backend.server, backend.site, b"".join(first_contact(backend.server, backend.site, records)))
    assert [event["tags"] for event in export(backend, "ann")] == [{"a": {"event_id": "forged"}}]


def test_a_full_page_of_the_longest_linked_ids_can_be_searched(backend):
    results = [backend.visit(linked_id=f"{number:04}" + "é" * 510) for number in range(100)]
    backend.event(results[-1])
    assert len(backend.found(limit=100)) == 100


@pytest.mark.extended
def test_a_visitor_of_whom_only_a_token_is_left_is_erased_on_its_own_site_alone(start, tmp_path):
    server = start(Tracio(tmp_path / "data", workers=1))
    backend, stranger = Backend(server), Backend(server)
    visitor_id = backend.visit().visitor_id
    assert stranger.refusal(f"/v4/visitors/{visitor_id}", "DELETE").status == 404
    eventually(lambda: not ErasureLog(server.data_dir).unpurged())
    backend.event(result := backend.visit())
    assert (result.visitor_id, len(backend.found(visitor_id=visitor_id))) == (visitor_id, 2)

    server.private_redis().delete(key_of_profile(backend.site_id, visitor_id))
    server.stop()
    shutil.rmtree(server.data_dir / "clickhouse")
    server.start()
    eventually(lambda: backend.found() == [], tolerate=ApiError)  # the tables are made again
    assert backend.refusal(f"/v4/visitors/{visitor_id}", "DELETE").status == 404
    assert backend.visit().visitor_id != visitor_id


def test_an_earlier_event_is_counted_under_its_new_linked_id(backend):
    first = backend.visit(1, "100.64.1.1", linked_id="ann")
    for number in range(10):
        last = backend.visit(1, f"100.64.1.{1 + (number == 7)}", linked_id="ann")
    backend.patch(first, linked_id="bob")
    assert {measure: set(windows.values()) for measure, windows in backend.event(last)["velocity"].items()} == {
        **{"events": {11}, "distinct_ip": {2}, "distinct_linked_id": {2}},
        **{"ip_events": {10}, "distinct_ip_by_linked_id": {2}, "distinct_visitor_id_by_linked_id": {1}},
    }


def test_the_embedded_store_loses_the_rows_too(start, tmp_path):
    backend = Backend(start(Tracio(tmp_path / "data", workers=1)))
    gone, kept = backend.visit(1, linked_id="ann"), backend.visit(2, linked_id="bob")
    backend.patch(gone, suspect=True)
    backend.call(f"/v4/visitors/{gone.visitor_id}", "DELETE")
    eventually(lambda: not ErasureLog(backend.server.data_dir).unpurged())
    backend.server.stop()  # and then forget the erasure, so that nothing but their absence hides the rows
    for store in ("redis", "spool"):
        shutil.rmtree(backend.server.data_dir / store)
    for file in backend.server.data_dir.glob("erased.*"):
        file.unlink()
    backend.server.start()
    assert Journal(backend.server.data_dir).since(0, 1) == []
    assert backend.found() == backend.found(ip_address="100.64.0.0/10") == ids(kept)
    assert backend.found(linked_id="ann") == backend.found(suspect="true") == []
    assert backend.found(visitor_id=gone.visitor_id) == []


@pytest.mark.extended
def test_an_erasure_during_an_outage_reaches_the_spool_and_later_the_tables(start, tmp_path, new_redis):
    clickhouse, redis = start(ClickHouse(tmp_path / "clickhouse")), new_redis()
    flags = "--clickhouse", clickhouse.url("outage"), "--redis", f"a={redis.url}"
    backend = Backend(server := start(Tracio(tmp_path / "data", *flags, workers=1)))
    gone = backend.visit(1, linked_id="ann")
    backend.patch(gone, suspect=True)
    its_rows = f"visitor_id = '{gone.visitor_id}'"
    assert stored(clickhouse, "outage", its_rows) == [1, 1, 1, 1]
    # The update's line in the audit log names the visitor too, and goes through the spool.
    eventually(lambda: clickhouse.query("SELECT 1 FROM outage.audit_log") and not spooled(server))
    clickhouse.kill()
    backend.visit(1, linked_id="ann")
    kept = backend.visit(2)
    eventually(lambda: len(spooled(server)) == 2)
    backend.call(f"/v4/visitors/{gone.visitor_id}", "DELETE")
    eventually(lambda: all(gone.visitor_id.encode() not in row and b"ann" not in row[40:] for row in spooled(server)))
    assert backend.refusal(f"/v4/events/{kept.event_id}").status == 503
    assert lists_with(redis.client, kept.visitor_id) and not lists_with(redis.client, gone.visitor_id)
    redis.client.hset(key_of_profile(backend.site_id, gone.visitor_id), "late", "write")
    clickhouse.start()
    eventually(lambda: not ErasureLog(server.data_dir).unpurged())
    assert stored(clickhouse, "outage", its_rows) == [0, 0, 0, 0]
    assert redis.client.hkeys(key_of_profile(backend.site_id, gone.visitor_id)) == [b"x"]
    assert backend.found() == ids(kept)


def test_a_retried_insert_keeps_its_shape_when_a_row_is_erased(tmp_path):
    def row(visitor):
        return (1).to_bytes(4, "little") + visitor * 20 + bytes(range(8)) + ROW_FORMAT.blank_row()[32:]

    spool, rows = Spool(tmp_path), [row(b"a"), row(b"b")]
    for _ in range(2):
        spool.add(Batch(b"".join(rows), 2))
    planned, waiting = spool.scan()
    ErasureLog(tmp_path).add([Erasure(1, "a" * 20, now_ms())])
    assert Scrubber(spool).scrub([planned, waiting], [planned]) == 2
    blank, untouched = spool.read(planned).split()
    assert (blank[:32], untouched) == (bytes(24) + bytes(range(8)), rows[1])
    assert spool.read(waiting) == Batch(rows[1], 1)


@pytest.fixture(scope="module")
def hosts(clickhouse, tmp_path_factory):
    """A database's name, and a server that uses it."""
    name = f"db{uuid.uuid4().hex}"
    with Tracio(tmp_path_factory.mktemp("host") / "data", "--clickhouse", clickhouse.url(name), workers=1) as server:
        yield name, server


def copy_event(clickhouse, name, backend, result, age_ms):
    """Stores an event again, through the views, as if it had happened earlier."""
    timestamp = backend.event(result)["timestamp"]  # first, since it waits for the schema and the event
    columns = [column for column, *_ in clickhouse.query(f"DESCRIBE {name}.events")]
    selected = ", ".join(f"timestamp - {age_ms}" if column == "timestamp" else f"`{column}`" for column in columns)
    original = f"site = {backend.site_id} AND timestamp = {timestamp}"
    clickhouse.query(f"INSERT INTO {name}.events SELECT {selected} FROM {name}.events WHERE {original} LIMIT 1")


def test_an_event_stored_twice_counts_once_and_each_window_has_its_own_events(clickhouse, hosts):
    name, server = hosts
    result = (backend := Backend(server)).visit(linked_id="ann")
    for age_ms in (0, 299_999, 300_000, 3_600_000, DAY_MS - 1, DAY_MS):
        copy_event(clickhouse, name, backend, result, age_ms)
    velocity = backend.event(result)["velocity"]
    assert velocity["events"] == velocity["ip_events"] == {"5_minutes": 2, "1_hour": 3, "24_hours": 5}
    for query in ({}, {"linked_id": "ann"}, {"visitor_id": result.visitor_id}):
        assert len(backend.found(**query)) == backend.call("/v4/events", total_hits=50, **query)["total_hits"] == 6


def test_retention_is_per_site_and_removal_takes_everything(clickhouse, hosts):
    name, server = hosts
    brief, usual = Backend(server), Backend(server)
    for backend in (brief, usual):
        copy_event(clickhouse, name, backend, backend.visit(linked_id="ann"), 5 * DAY_MS)
    server.cli("site", "set", brief.site.name, "--retention-days", 2)
    assert (len(brief.found()), len(usual.found())) == (1, 2)
    eventually(lambda: stored(clickhouse, name, f"site = {brief.site_id}") == [1, 1, 1, 0])
    redis, pattern = brief.registry.nodes.client("private"), f"t?:{brief.site_id:08x}:*"
    assert redis.keys(pattern)
    server.cli("site", "remove", brief.site.name, "--yes")
    assert brief.refusal("/v4/events").status == 403
    eventually(lambda: not ErasureLog(server.data_dir).unpurged())
    assert stored(clickhouse, name, f"site = {brief.site_id}") == [0, 0, 0, 0]
    assert not clickhouse.query(f"SELECT 1 FROM {name}.events_daily WHERE site = {brief.site_id}")
    assert not redis.keys(pattern)
    assert stored(clickhouse, name, f"site = {usual.site_id}") == [2, 2, 2, 0]


@pytest.mark.extended
def test_another_host_reads_an_event_at_once_and_follows_an_erasure(start, tmp_path, clickhouse, new_redis):
    flags = "--clickhouse", clickhouse.url("pair"), "--redis", f"a={new_redis().url}"
    first = start(Tracio(tmp_path / "a", *flags, workers=1))
    second = start(Tracio(tmp_path / "b", *flags, "--secret-file", first.data_dir / "secret", workers=1))
    backend = Backend(first)
    eventually(lambda: second.api(backend.site, "/v4/events"), tolerate=Exception)
    for count in (1, 2, 3):
        result = backend.visit(linked_id="ann")
        assert second.event(backend.site, result.event_id)["velocity"]["ip_events"]["1_hour"] == count
    second.api(backend.site, f"/v4/visitors/{result.visitor_id}", "DELETE")
    assert backend.visit().visitor_id != result.visitor_id
    eventually(lambda: not backend.found(linked_id="ann"))


def test_a_query_is_stopped_at_its_limits(clickhouse, tmp_path):
    database = open_database(Settings(data_dir=str(tmp_path), clickhouse=clickhouse.url("default")))
    with pytest.raises(DatabaseError) as stopped:
        database.run("SELECT uniqExact(number) FROM numbers(20000000)", {"max_memory_usage": 10 << 20})
    assert stopped.value.is_over_limit
