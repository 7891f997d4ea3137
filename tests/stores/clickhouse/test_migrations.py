import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.server import run_tracio
from tracio._core.events.row import COLUMNS
from tracio.control.settings import Settings
from tracio.stores.clickhouse.opening import open_database
from tracio.stores.clickhouse.schema.catalog import Catalog
from tracio.stores.clickhouse.schema.migrations import MIGRATIONS
from tracio.stores.clickhouse.schema.operations import AddSetting
from tracio.stores.clickhouse.schema.spooled import ROWS_BY_TABLE
from tracio.stores.clickhouse.schema.tables import TABLES, Holds


@pytest.fixture
def new_url(clickhouse):
    return lambda: clickhouse.url(f"t{uuid.uuid4().hex}")


def connect(url):
    return open_database(Settings(clickhouse=url))


def shape(url):
    catalog = Catalog(connect(url))
    tables = {name: (engine, catalog.columns(name)) for name, engine in catalog.engines.items()}
    return tables, catalog.values("schema_migrations", "number"), catalog.values("schema_format", "format")


def migrated(url):
    connect(url).prepare()
    return shape(url)


def test_the_migrations_make_the_column_table_and_the_list_of_tables(new_url):
    tables, numbers, formats = migrated(new_url())
    assert (numbers, formats) == (set(MIGRATIONS), {1})
    assert tables["events"][1] == dict(COLUMNS)
    assert {name for name in tables if not name.endswith("_view")} == {table.name for table in TABLES}
    for name, holds, is_deduplicated in TABLES:
        keys = tables[name][1].keys() & {"site", "visitor_id", "timestamp"}
        of_rows = {"site", "visitor_id", "timestamp"}
        assert keys == {Holds.COUNTS: {"site"}, Holds.BOOKKEEPING: set()}.get(holds, of_rows)
        assert is_deduplicated == (name in ROWS_BY_TABLE or f"{name}_view" in tables)


@pytest.mark.extended
def test_a_run_interrupted_after_any_statement_is_finished_by_the_next(new_url):
    """Of a row of added columns, the first and the last stand for the rest."""
    expected = migrated(new_url())
    _create, _use, *whole = connect(new_url()).plan()
    adds_column = ["ADD COLUMN" in statement for statement in whole]
    for done in (done for done in range(len(whole)) if adds_column[max(done - 1, 0) : done + 2] != [True] * 3):
        (database := connect(url := new_url())).create_database()
        _use, *statements = database.plan()
        for statement in statements[:done]:
            database.run(statement)
        assert connect(url).prepare() == statements[done:]
        assert shape(url) == expected


def test_hosts_that_start_at_once_all_succeed(new_url):
    expected = migrated(new_url())
    for url in (new_url() for _ in range(3)):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda database: database.prepare(), [connect(url) for _ in range(4)]))
        assert shape(url) == expected


def test_a_dropped_table_is_made_again_with_its_later_columns(new_url):
    expected = migrated(url := new_url())
    connect(url).run("DROP TABLE events")
    assert migrated(url) == expected


def test_a_setting_is_added_unless_the_table_has_its_own_or_the_server_is_too_old(new_url):
    tables, *_ = migrated(url := new_url())
    assert "merge_selector_base = 10" in tables["events"][0]
    for statement in ("ALTER TABLE events MODIFY SETTING merge_selector_base = 3", "TRUNCATE schema_migrations"):
        connect(url).run(statement)
    assert "merge_selector_base = 3" in migrated(url)[0]["events"][0]
    catalog = Catalog(connect(url))
    assert [AddSetting("events", "later", 1, (year, 1)).is_done(catalog) for year in (25, 99)] == [False, True]


def test_a_dry_run_changes_nothing_and_its_sql_leaves_the_server_nothing_to_alter(clickhouse, new_url, tmp_path):
    url = new_url()
    dry_run = ["migrate", "--dry-run", "--clickhouse", url, "--data-dir", tmp_path / "data"]
    printed = run_tracio(*dry_run).stdout
    assert (url.rpartition("/")[2],) not in clickhouse.query("SHOW DATABASES")
    assert not (tmp_path / "data").exists()

    clickhouse.query(*printed.removesuffix(";\n").split(";\n"))
    assert shape(url) == migrated(new_url())
    again = run_tracio(*dry_run)
    assert (again.returncode, again.stdout, again.stderr) == (0, "", "The tables are up to date.\n")


def test_a_user_who_may_not_alter_tables_is_told_the_way_and_it_works(clickhouse):
    migrate = ["migrate", "--clickhouse", clickhouse.url("clerk", user="clerk")]
    for before in ("SELECT 'no database yet'", "CREATE DATABASE clerk"):
        clickhouse.query(before)
        refused = run_tracio(*migrate)
        assert (refused.returncode, len(refused.stderr.splitlines())) == (1, 1)
        assert "tracio migrate --dry-run" in refused.stderr
    clickhouse.query("DROP DATABASE clerk")
    clickhouse.query(*run_tracio(*migrate, "--dry-run").stdout.removesuffix(";\n").split(";\n"))
    done = run_tracio(*migrate)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "The tables are up to date.\n")
