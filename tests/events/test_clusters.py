"""ClickHouse with replicas and shards. harness/clickhouse_cluster.py says which server can play which part."""

import re
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.clickhouse_cluster import Cluster
from harness.processes import eventually
from harness.proxies import Relay
from harness.server import Tracio, run_tracio
from tests.admin.backend import HOSTILE, Backend, ids
from tests.admin.test_erasure import copy_event, stored
from tests.events.test_servers import erase
from tests.test_readme import blocks
from tracio._core.events.row import COLUMNS
from tracio.clock import DAY_MS
from tracio.events.backends.replicas import quorum_settings
from tracio.events.backends.server import ServerDatabase
from tracio.journal.erasures import ErasureLog
from tracio.schema.catalog import Catalog, DatabaseError
from tracio.schema.migrate import plan
from tracio.schema.tables import TABLES
from tracio.schema.topology import Topology

DEVICES = 12


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("replicas"), shards=1, replicas=2) as cluster:
        yield cluster


@pytest.fixture
def replicas(pair):
    for server in pair.servers:
        if server.process.poll() is not None:
            server.start()
    return pair


@pytest.fixture
def name():
    return f"t{uuid.uuid4().hex}"


@pytest.fixture
def serve(start, tmp_path):
    def migrate_and_serve(url):
        ServerDatabase(url).prepare()
        return Backend(start(Tracio(tmp_path / "data", "--clickhouse", url, workers=1)))

    return migrate_and_serve


def written(backend):
    return backend.server.metrics()["tracio_events_written_total"]


def all_found(backend):
    page, found = backend.call("/v4/events", limit=100), []
    while True:
        found += [event["event_id"] for event in page["events"]]
        if not page.get("pagination_key"):
            return found
        page = backend.call("/v4/events", limit=100, pagination_key=page["pagination_key"])


def investigate(backend):
    """Writes in each way that a backend can, and reads each back at once. Returns a visit of each device."""
    visits = [backend.pair(device, "ann" if device < 8 else f"user-{device}") for device in range(DEVICES)]
    backend.patch(visits[-1], linked_id=HOSTILE, suspect=True)
    assert backend.found(linked_id=HOSTILE) == backend.found(suspect="true") == ids(visits[-1])
    assert backend.found(limit=100) == ids(*visits[::-1])
    assert backend.found(linked_id="ann", min_suspect_score=0) == ids(*visits[7::-1])
    assert len(backend.call("/v4/connections", visitor_id=visits[0].visitor_id, depth=2)["visitors"]) == 8
    return visits


@pytest.mark.parametrize("victim", [0, 1], ids=["the one in use", "the other"])
def test_a_replica_killed_under_load_loses_and_doubles_nothing_and_catches_up(replicas, serve, name, victim):
    backend, stopping, visits = serve(replicas.url(name)), threading.Event(), []
    dead, live = replicas.servers[victim], replicas.servers[1 - victim]

    def load():
        while not stopping.wait(0.02):
            visits.append(backend.visit(len(visits) % DEVICES, linked_id="ann"))

    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(load)
        try:
            eventually(lambda: written(backend) > 50, 120)
            dead.kill()
            by_then = len(visits)
            eventually(lambda: written(backend) > by_then + 50, 120)
        finally:
            stopping.set()
        loading.result()
    eventually(lambda: backend.found(limit=1) == ids(visits[-1]))

    dead.start()
    counts = f"SELECT count(), uniqExact(timestamp, suffix) FROM {name}.events"
    eventually(lambda: dead.query(counts) == live.query(counts) == [(len(visits), len(visits))], 120)
    assert all_found(backend) == ids(*visits[::-1])


def test_a_write_is_read_at_once_from_the_other_replica_and_a_quorum_is_all_that_run(replicas, name):
    writer, reader = (ServerDatabase(server.url(name)) for server in replicas.servers)
    writer.prepare(), reader.prepare()
    for number in range(1, 21):
        writer.run(f"INSERT INTO event_updates (version) SELECT toUInt64({number})")
        assert reader.run("SELECT count() AS total FROM event_updates") == [{"total": number}]

    quorum = quorum_settings(writer.run, writer.topology)  # a modern server's way
    writer.run("INSERT INTO event_updates (version) SELECT toUInt64(0)", quorum)
    assert (quorum["insert_quorum"], stored(replicas.servers[1], name, "1")) == (2, [0, 0, 0, 21])
    replicas.servers[1].query(f"DETACH TABLE {name}.events")
    assert quorum_settings(writer.run, writer.topology) == {}


def test_a_retry_fills_the_look_up_tables_that_a_killed_insert_left_out(replicas, serve, start, name):
    first = replicas.servers[0]
    backend = serve(first.url(name, (relay := start(Relay(first.port))).port))
    backend.event(backend.visit())
    first.query(f"DETACH TABLE {name}.event_addresses_view", f"DETACH TABLE {name}.event_links_view")
    relay.cut_after(b"halfway")
    result = backend.visit(1, linked_id="halfway")

    eventually(lambda: stored(first, name, f"visitor_id = '{result.visitor_id}'") == [1, 1, 1, 0])
    assert relay.cuts == 1


def test_erasure_and_retention_reach_a_replica_that_was_down(replicas, serve, name):
    backend, (first, second) = serve(replicas.url(name)), replicas.servers
    gone, kept = backend.visit(1, linked_id="bob"), backend.visit(2)
    copy_event(first, name, backend, kept, 5 * DAY_MS)
    eventually(lambda: stored(second, name, "1") == [3, 3, 1, 0])
    first.kill()
    backend.server.cli("site", "set", backend.site.name, "--retention-days", 2)
    erase(backend, gone)
    eventually(lambda: stored(second, name, "1") == [1, 1, 0, 0], 120)
    first.start()
    eventually(lambda: stored(first, name, "1") == [1, 1, 0, 0], 120)


def test_plain_tables_on_a_cluster_are_reported_and_can_be_moved(replicas, start, name, tmp_path):
    url, server = replicas.url(name), replicas.servers[0]
    ServerDatabase(url, "off").prepare()
    backend = Backend(start(Tracio(tmp_path / "data", "--clickhouse", url, workers=1)))
    visits = investigate(backend)
    before = [backend.event(each) for each in visits]
    backend.server.stop()
    assert ServerDatabase(url).prepare() == []
    assert server.query(f"SELECT engine FROM system.tables WHERE database = '{name}' AND name = 'events'") == [
        ("MergeTree",)
    ]
    assert "tables are on it alone" in run_tracio("doctor", "--clickhouse", url, "--data-dir", tmp_path).stdout
    with pytest.raises(DatabaseError, match="has tables of one server"):
        ServerDatabase(url, "main").prepare()
    with pytest.raises(DatabaseError, match=r"one of the clusters that this server is in \(main\)"):
        ServerDatabase(replicas.url(f"{name}2"), "mian").prepare()

    ServerDatabase(replicas.url(f"{name}2")).prepare()
    (copying,) = blocks("docs/clickhouse.md", "sql")
    server.query(*copying.replace("new.", f"{name}2.").replace("old.", f"{name}.").split(";")[:-1])
    backend.server.flags += ["--clickhouse", replicas.servers[1].url(f"{name}2")]
    backend.server.start()
    assert [backend.event(each) for each in visits] == before
    assert backend.found(linked_id=HOSTILE) == ids(visits[-1])


def test_shards_are_migrated_written_searched_and_erased(start, serve, tmp_path, name):
    """One replica each: in 18.16, two can race for an ALTER ... ON CLUSTER, and the loser runs no more of them."""
    cluster = start(Cluster(tmp_path / "cluster", shards=2, replicas=1))
    assert run_tracio("migrate", "--clickhouse", cluster.url(name)).returncode == 0
    for server in cluster.servers:
        catalog = Catalog(database := ServerDatabase(server.url(name)))
        assert catalog.columns("events") == catalog.columns("events_local") == dict(COLUMNS)
        eventually(lambda database=database: database.plan() == [])

    cluster.servers[0].query(
        f"DROP TABLE {name}.events",
        f"CREATE TABLE {name}.events (site UInt32) ENGINE = Distributed(main, {name}, events_local)",
    )  # as an earlier release would have left it, with fewer columns

    def rows():
        return [server.query(f"SELECT count() FROM {name}.events_local")[0][0] for server in cluster.servers]

    visits = investigate(backend := serve(cluster.url(name)))
    assert sum(rows()) == DEVICES
    erase(backend, visits[-1])
    backend.call("/v4/accounts", "DELETE", linked_id="ann")
    eventually(lambda: not ErasureLog(backend.server.data_dir).unpurged_accounts(), 120)
    eventually(lambda: sum(rows()) == 3)
    assert backend.found() == ids(*visits[10:7:-1])


def test_modern_shards_answer_the_same_and_take_a_retried_insert_once(start, serve, tmp_path, name):
    """With unreplicated tables, made on each server by hand."""
    cluster = start(Cluster(tmp_path / "cluster", shards=2, replicas=1, is_modern=True))
    for server in cluster.servers:
        statements = plan(
            Catalog(ServerDatabase(server.url("system")), exists=False), Topology(name, "main", False, True)
        )
        server.query(
            f"CREATE DATABASE {name}", f"USE {name}", *(s.replace(" ON CLUSTER `main`", "") for s in statements)
        )
    relay = start(Relay(cluster.servers[0].port))
    investigate(backend := serve(cluster.servers[0].url(name, relay.port)))
    relay.cut_after(b"doubled")
    for device in range(DEVICES):
        backend.visit(device, linked_id="doubled")
    eventually(lambda: written(backend) == 2 * DEVICES)
    assert (relay.cuts, stored(cluster.servers[1], name, "1")[:2]) == (1, [2 * DEVICES] * 2)
    assert cluster.servers[1].query(f"SELECT sum(events) FROM {name}.events_daily") == [(2 * DEVICES,)]


@pytest.mark.parametrize("is_sharded", [False, True])
def test_a_modern_server_accepts_the_replicated_tables_definitions(start, tmp_path, name, is_sharded):
    """They stay read-only there, so nothing can be added to them."""
    server = start(Cluster(tmp_path / "cluster", shards=1, replicas=1, is_modern=True)).servers[0]
    statements = plan(
        Catalog(ServerDatabase(server.url("system")), exists=False), Topology(name, "main", True, is_sharded)
    )
    tables = [re.sub(" ON CLUSTER `main`", "", each) for each in statements if each.startswith("CREATE TABLE")]
    server.query(f"CREATE DATABASE {name}", *tables)
    replicated = server.query(
        f"SELECT count() FROM system.tables WHERE database = '{name}' AND engine LIKE 'Replicated%'"
    )
    assert replicated == [(len(TABLES),)]
