"""ClickHouse servers as operators have them: old, or with a user of few rights, or with every log on."""

import contextlib
import re
import threading
import uuid

import pytest

from tests.harness.processes import eventually
from tests.harness.proxies import Relay
from tests.harness.server import Tracio
from tests.harness.stores import ClickHouse
from tests.privacy.test_visitors import copy_event, stored
from tests.processes.admin.backend import HOSTILE, Backend, ids
from tests.stores.clickhouse.test_embedded import ROW, ROW_FORMAT
from tests.stores.clickhouse.test_migrations import connect
from tracio.base.clock import DAY_MS
from tracio.base.errors import OperatorError
from tracio.base.sql import literal
from tracio.control.settings import Settings
from tracio.privacy import mutations
from tracio.stores.clickhouse.opening import require_database
from tracio.stores.clickhouse.schema import catalog
from tracio.stores.clickhouse.schema.catalog import DatabaseError
from tracio.stores.journal.erasures import ErasureLog
from tracio.upkeep.check_clickhouse import check_clickhouse


def erase(backend, result):
    backend.call(f"/v4/visitors/{result.visitor_id}", "DELETE")
    eventually(lambda: not ErasureLog(backend.server.data_dir).unpurged(), timeout_s=120)


@pytest.mark.extended
def test_an_insert_whose_reply_was_lost_reads_once(start, tmp_path, clickhouse):
    name = f"t{uuid.uuid4().hex}"
    relay = start(Relay(clickhouse.port))
    backend = Backend(start(Tracio(tmp_path / "data", "--clickhouse", clickhouse.url(name, relay.port), workers=1)))
    relay.cut_after(b"doubled")
    result = backend.visit(linked_id="doubled")
    eventually(lambda: backend.server.metrics()["tracio_events_written_total"])
    assert (relay.cuts, stored(clickhouse, name, "1")) == (1, [1, 1, 1, 0])
    assert clickhouse.query(f"SELECT sum(events) FROM {name}.events_daily") == [(1,)]
    assert backend.found() == backend.found(linked_id="doubled") == ids(result)
    assert backend.event(result)["velocity"]["ip_events"]["1_hour"] == 1


def test_a_mutation_whose_reply_was_lost_is_no_failure(start, clickhouse):
    name, relay = f"t{uuid.uuid4().hex}", start(Relay(clickhouse.port))
    (database := connect(clickhouse.url(name, relay.port))).insert(ROW_FORMAT, ROW, "token")
    relay.cut_after(b"DELETE")
    mutations.Mutations(database, threading.Event()).purge("events", site_ids=[1])
    assert (relay.cuts, stored(clickhouse, name, "1")[0]) == (1, 0)


def test_a_server_that_is_too_old_is_refused_at_a_start_later_and_by_the_doctor(clickhouse, monkeypatch):
    monkeypatch.setattr(catalog, "OLDEST_VERSION", (99, 8))
    settings, remedy = Settings(clickhouse=clickhouse.url("too_old")), "upgrade to version 99.8 or later"
    with pytest.raises(OperatorError, match=remedy):
        require_database(settings)
    with pytest.raises(DatabaseError, match=remedy):
        connect(settings.clickhouse).prepare()
    assert [(each.level, remedy in each.remedy) for each in check_clickhouse(settings)] == [("error", True)]
    assert ("too_old",) not in clickhouse.query("SHOW DATABASES")


def test_tables_from_before_an_upgrade_of_clickhouse_deduplicate_and_take_any_address(clickhouse):
    database = connect(clickhouse.url(f"t{uuid.uuid4().hex}"))
    newer = r",\s+(min_\w+|non_replicated_deduplication_window) = \d+|OrDefault"  # than version 23
    clickhouse.query(*(re.sub(newer, "", each) for each in database.plan()))
    for _ in range(2):
        database.insert(ROW_FORMAT, ROW + b"\1\0\0\0\0", "token")
    totals = "SELECT count() AS events, (SELECT sum(events) FROM events_daily) AS counted FROM event_addresses"
    assert database.run(totals) == [{"events": 2, "counted": 2}]


@pytest.fixture(scope="module")
def logging_clickhouse(tmp_path_factory):
    with ClickHouse(tmp_path_factory.mktemp("clickhouse"), system_logs=True) as running:
        yield running


def traces(clickhouse, values):
    """The rows of the system's logs that hold any of the values."""
    clickhouse.query("SYSTEM FLUSH LOGS")
    logs = [name for (name,) in clickhouse.query("SHOW TABLES FROM system LIKE '%\\_log'")]
    assert {"query_log", "text_log"} <= set(logs)
    wanted = f"multiSearchAny(text, [{', '.join(map(literal, values))}])"
    texts = (f"SELECT '{name}', formatRow('TSVRaw', *) AS text FROM system.{name}" for name in [*logs, "mutations"])
    unlogged = "SET log_queries = 0, log_queries_cut_to_length = 1, use_query_condition_cache = 0"
    return clickhouse.query(unlogged, f"SELECT * FROM ({' UNION ALL '.join(texts)}) WHERE {wanted}")


@pytest.mark.parametrize(
    "user", ["constrained", *(pytest.param(each, marks=pytest.mark.extended) for each in ("owner", "audited"))]
)
def test_a_user_with_one_database_erases_and_expires_and_leaves_no_trace(start, tmp_path, logging_clickhouse, user):
    clickhouse, (claimed, confirmed, tag) = logging_clickhouse, (uuid.uuid4().hex for _ in range(3))
    server = start(Tracio(tmp_path / "data", "--clickhouse", clickhouse.url(user, user=user), workers=1))
    backend, address, url = Backend(server), "100.65.66.67", f"https://{uuid.uuid4().hex}.example"
    for _ in range(3):
        gone = backend.visit(1, address, linked_id=claimed)
    assert backend.event(gone)["velocity"]["ip_events"]["1_hour"] == 3
    backend.patch(gone, linked_id=confirmed + HOSTILE, tags={"note": tag}, suspect=True)
    assert backend.found(linked_id=confirmed + HOSTILE) == ids(gone)
    for query in ({}, {"visitor_id": gone.visitor_id}, {"suspect": "true"}):
        assert gone.event_id in backend.found(ip_address=address, **query)
    assert backend.found(url=url) == backend.found(origin=url) == []
    erase(backend, gone)
    assert stored(clickhouse, user, "1") == [0, 0, 0, 0]
    packed_address = bytes(map(int, address.split("."))).decode()
    assert traces(clickhouse, [gone.visitor_id, claimed, confirmed, tag, address, packed_address, url[8:]]) == []

    copy_event(clickhouse, user, backend, backend.visit(2), 5 * DAY_MS)
    server.cli("site", "set", backend.site.name, "--retention-days", 2)
    eventually(lambda: stored(clickhouse, user, "1") == [1, 1, 0, 0])
    assert '"error"' not in server.log
    assert ("profile forbids a setting" in server.log) == (user != "owner")


@pytest.mark.parametrize(
    ("user", "is_its_own", "report", "most"),
    [
        ("admin", False, "keeps failing.*stuck", 1),
        ("owner", True, "keeps failing.*stuck", 1),
        ("owner", False, "slow or keeps failing", 1),
        ("audited", False, "keeps failing", 2),
    ],
)
def test_a_failing_mutation_is_reported_and_none_pile_up(clickhouse, monkeypatch, user, is_its_own, report, most):
    monkeypatch.setattr(mutations, "PATIENCE_S", 0.2)
    clickhouse.query(f"DROP DATABASE IF EXISTS {user}")
    (database := connect(clickhouse.url(user, user=user))).prepare()
    if is_its_own:  # a column that cannot be computed
        database.run("CREATE TABLE t (site UInt32) ENGINE = MergeTree ORDER BY ()")
        database.run("INSERT INTO t SELECT arrayJoin([1, 2])")
        database.run("ALTER TABLE t ADD COLUMN bad UInt8 DEFAULT throwIf(site = 2, 'stuck')")
    else:
        database.insert(ROW_FORMAT, ROW, "token")
        with contextlib.suppress(DatabaseError):  # this build waits for the first attempt
            database.run("ALTER TABLE events DELETE WHERE throwIf(site = 1, 'stuck')")
    purging = mutations.Mutations(database, threading.Event())
    for _ in range(4):
        with pytest.raises(DatabaseError, match=report):
            purging.purge("t" if is_its_own else "events", site_ids=[1])
    assert clickhouse.query(f"SELECT count() FROM system.mutations WHERE database = '{user}'") == [(most,)]
    clickhouse.query(f"DROP DATABASE {user}")
