"""ClickHouse with replicas and shards. tests/harness/clickhouse_cluster.py says what the tests' build cannot do."""

import re
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest

from tests.harness.clickhouse_cluster import ON_CLUSTER, Cluster
from tests.harness.processes import eventually
from tests.harness.proxies import Relay
from tests.harness.server import Tracio
from tests.privacy.test_purge import EVENT_ROWS, event
from tests.privacy.test_visitors import stored
from tests.processes.admin.backend import HOSTILE, Backend, ids
from tests.test_readme import blocks
from tracio._core.events.row import COLUMNS
from tracio.base.errors import OperatorError
from tracio.base.shared_memory import SharedMemory
from tracio.control.settings import Settings
from tracio.events.ingest.batch import Batch
from tracio.events.ingest.spool import Spool
from tracio.events.ingest.writer import Writer
from tracio.events.query.erased import ALL_TIME, AccountsSql
from tracio.privacy.accounts import AccountPurge
from tracio.privacy.mutations import Mutations
from tracio.stores.clickhouse.opening import require_database
from tracio.stores.clickhouse.replicas import is_behind, quorum_settings
from tracio.stores.clickhouse.schema.catalog import Catalog, DatabaseError
from tracio.stores.clickhouse.schema.tables import TABLES
from tracio.stores.clickhouse.schema.topology import Topology
from tracio.stores.clickhouse.server import ServerDatabase
from tracio.stores.journal.accounts import AccountErasure, ErasedAccounts, spellings_of
from tracio.upkeep.check_clickhouse import check_clickhouse

pytestmark = pytest.mark.extended

DEVICES = 12


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("shards"), shards=2) as running:
        yield running


@pytest.fixture
def name():
    return f"t{uuid.uuid4().hex}"


def investigate(backend):
    """Writes in each way that a backend can, and reads each back at once. Returns a visit of each device."""
    visits = [backend.pair(device, "ann" if device < 8 else f"user-{device}") for device in range(DEVICES)]
    backend.patch(visits[-1], linked_id=HOSTILE, suspect=True)
    assert backend.found(linked_id=HOSTILE) == backend.found(suspect="true") == ids(visits[-1])
    assert backend.found(limit=100) == ids(*visits[::-1])
    assert backend.found(linked_id="ann", min_suspect_score=0) == ids(*visits[7::-1])
    assert len(backend.call("/v4/connections", visitor_id=visits[0].visitor_id, depth=2)["visitors"]) == 8
    return visits


def test_plain_tables_on_a_cluster_are_reported_and_can_be_moved(cluster, start, name, tmp_path):
    server = cluster.servers[0]
    ServerDatabase(url := server.url(name), "off").prepare()
    backend = Backend(start(Tracio(tmp_path / "data", "--clickhouse", url, workers=1)))
    visits = investigate(backend)
    before = [backend.event(each) for each in visits]
    backend.server.stop()
    assert ServerDatabase(url).prepare() == []
    assert "tables are on it alone" in "".join(each.text for each in check_clickhouse(Settings(clickhouse=url)))
    with pytest.raises(DatabaseError, match="has tables of one server"):
        ServerDatabase(url, "main").prepare()
    with pytest.raises(DatabaseError, match=r"one of the clusters that this server is in \(main\)"):
        ServerDatabase(server.url(f"{name}2"), "mian").prepare()

    cluster.make_shards(f"{name}2")
    (copying,) = blocks("docs/clickhouse.md", "sql")
    server.query(*copying.replace("new.", f"{name}2.").replace("old.", f"{name}.").split(";")[:-1])
    backend.server.flags += ["--clickhouse", cluster.servers[1].url(f"{name}2")]
    backend.server.start()
    assert [backend.event(each) for each in visits] == before
    assert backend.found(linked_id=HOSTILE) == ids(visits[-1])


def test_shards_answer_the_same_and_take_a_retried_insert_once(cluster, start, tmp_path, name):
    cluster.make_shards(name)
    url = cluster.servers[0].url(name, (relay := start(Relay(cluster.servers[0].port))).port)
    investigate(backend := Backend(start(Tracio(tmp_path / "data", "--clickhouse", url, workers=1))))
    relay.cut_after(b"doubled")
    for device in range(DEVICES):
        backend.visit(device, linked_id="doubled")
    eventually(lambda: backend.server.metrics()["tracio_events_written_total"] == 2 * DEVICES)
    assert (relay.cuts, stored(cluster.servers[1], name, "1")[:2]) == (1, [2 * DEVICES] * 2)
    assert cluster.servers[1].query(f"SELECT sum(events) FROM {name}.events_daily") == [(2 * DEVICES,)]


def thirteen_events(url, tmp_path):
    """A writer, and its spool with them."""
    spool = Spool(tmp_path)
    spool.add(Batch.of([event(1, number, 1, f"user-{number}") for number in range(13)], EVENT_ROWS))
    return Writer(spool, ServerDatabase(url), SharedMemory.create(1), ThreadPoolExecutor(1)), spool


def test_a_lost_connection_between_shards_is_retried_and_sets_nothing_aside(start, tmp_path, name):
    cluster = Cluster(tmp_path / "cluster", shards=2)
    first, second = cluster.servers
    cluster.configure({second.port: (relay := start(Relay(second.port))).port})
    start(first), start(second)
    cluster.make_shards(name)
    writer, spool = thirteen_events(first.url(name) + "?network_compression_method=none", tmp_path)
    relay.cut_after(b"user-")
    with pytest.raises(DatabaseError):
        writer.write_some()
    writer.write_some()
    assert (relay.cuts, stored(first, name, "1"), spool.rejected.exists()) == (1, [13, 13, 13, 0], False)


@pytest.mark.parametrize("bad", [0, 1])
def test_a_row_that_one_shard_rejects_doubles_nothing_on_the_other(cluster, tmp_path, name, bad):
    cluster.make_shards(name)
    for server in cluster.servers:
        server.query(f"ALTER TABLE {name}.events_local ADD CONSTRAINT good CHECK suffix != {bad}")
    writer, spool = thirteen_events(cluster.servers[0].url(name), tmp_path)
    writer.write_some()
    assert (stored(cluster.servers[0], name, "1"), len(list(spool.rejected.iterdir()))) == ([12, 12, 12, 0], 1)


def test_accounts_and_visitors_are_erased_from_every_shard(cluster, name, monkeypatch):
    """The test takes the part of ON CLUSTER."""
    cluster.make_shards(name)
    database = ServerDatabase(cluster.servers[0].url(name))
    run = database.run

    def run_everywhere(sql, limits=None):
        if ON_CLUSTER not in sql:
            return run(sql, limits)
        for server in cluster.servers:
            server.query(sql.replace(ON_CLUSTER, ""))
        return []

    monkeypatch.setattr(database, "run", run_everywhere)
    rows = [event(1, n, 5, "ann" if n < 8 else "bob", url="/ann") for n in (*range(12), *range(5000, 5004))]
    database.insert(EVENT_ROWS, b"".join(rows), "token")
    ((name_hash,),) = cluster.servers[0].query("SELECT cityHash64('ann')")
    accounts = ErasedAccounts([AccountErasure(1, name_hash, b"", 9, has_more=True, spellings=spellings_of("ann"))])
    is_shown = AccountsSql(1, accounts).is_not_own(ALL_TIME)
    assert database.run(f"SELECT count() AS events FROM events WHERE {is_shown}") == [{"events": 8}]
    AccountPurge(database, mutations := Mutations(database, threading.Event()), 1, accounts).run()
    mutations.purge("events", visitor_ids={1: [f"{8:020}"]})
    left = cluster.servers[1].query(f"SELECT url, count() FROM {name}.events GROUP BY url ORDER BY url")
    assert left == [("/[erased]", 4), ("/ann", 3)]


def test_a_distributed_table_that_lacks_columns_is_made_anew(cluster, name):
    cluster.make_shards(name)
    database = ServerDatabase((server := cluster.servers[0]).url(name))
    outdated = f"CREATE TABLE events (site UInt32) ENGINE = Distributed(main, {name}, events_local)"
    server.query(f"USE {name}", "DROP TABLE events", outdated)
    server.query(*(each.replace(ON_CLUSTER, "") for each in database.plan()))
    assert (Catalog(database).columns("events"), database.plan()) == (dict(COLUMNS), [])


@pytest.mark.parametrize("is_sharded", [False, True])
def test_the_replicated_tables_definitions_are_accepted(cluster, name, is_sharded):
    """Without a Keeper they can only be attached, and are then read-only."""
    server, statements = cluster.servers[0], cluster.definitions(Topology(name, "main", True, is_sharded))
    attaching = [
        re.sub(r"CREATE TABLE IF NOT EXISTS (\S+)", rf"ATTACH TABLE \1 UUID '{uuid.uuid4()}'", each)
        for each in statements
        if "ENGINE = Replicated" in each
    ]
    server.query(f"CREATE DATABASE {name}", *attaching)
    assert server.query(f"SELECT count() FROM system.replicas WHERE database = '{name}'") == [(len(TABLES),)]
    database = ServerDatabase(server.url(name))
    assert is_behind(database.run, Topology(name, "main", True, is_sharded))
    assert quorum_settings(database.run, Topology(name, "main", True)) == {}


@pytest.mark.parametrize("is_internal", [True, False])
def test_shards_of_replicas_need_internal_replication(start, tmp_path, is_internal):
    server = start(Cluster(tmp_path, shards=2, replicas=2, internal_replication=is_internal).servers[0])
    settings = Settings(clickhouse=server.url("tracio"))
    (finding,) = check_clickhouse(settings)
    assert ("set internal_replication to true" in finding.remedy) != is_internal
    with nullcontext() if is_internal else pytest.raises(OperatorError, match="set internal_replication to true"):
        require_database(settings)
