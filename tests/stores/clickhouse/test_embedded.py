"""The embedded engine, each time in a process of its own: one that has chdb must never fork."""

import contextlib
import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

from tests.harness.disks import Filler, small_disk
from tracio._core.events.rows import RowFormat
from tracio.control.settings import Settings
from tracio.privacy.mutations import Mutations
from tracio.stores.clickhouse.definitions import DefinitionLost, guarded
from tracio.stores.clickhouse.opening import open_database
from tracio.stores.clickhouse.schema.catalog import DatabaseError

ROW_FORMAT = RowFormat([("site", "UInt32"), ("ip_address", "String")])  # the other columns take their defaults
ROW = b"\1\0\0\0\3::1"


def apart(work, directory):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, Settings(data_dir=str(directory))).result()


def purge_behind_a_failing_mutation(settings):
    (database := open_database(settings)).insert(ROW_FORMAT, ROW, "token")
    with contextlib.suppress(DatabaseError):  # chdb waits for the first attempt, and a server does not
        database.run("ALTER TABLE events DELETE WHERE throwIf(site = 1, 'stuck')")
    try:
        Mutations(database, threading.Event()).purge("events", site_ids=[1])
    except DatabaseError as error:
        return str(error)


@pytest.mark.slow
def test_a_mutation_that_keeps_failing_is_reported_and_not_waited_for(tmp_path):
    assert "keeps failing" in apart(purge_behind_a_failing_mutation, tmp_path)


def define_on_a_full_disk(settings):
    """The disk fills at the worst moment: after the check for room."""
    (database := open_database(settings)).insert(ROW_FORMAT, ROW, "token")
    with pytest.raises(DefinitionLost), Filler(settings.directory), guarded(settings.directory / "clickhouse"):
        database.run("ALTER TABLE events ADD COLUMN later UInt8")
        with contextlib.suppress(DatabaseError):
            database.run("CREATE VIEW later AS SELECT 1")


def count(settings):
    (database := open_database(settings)).prepare()
    return database.run("SELECT count() AS events FROM events")


def open_on_a_full_disk(settings):
    database = open_database(settings)
    with Filler(settings.directory, inodes=True), pytest.raises(DatabaseError, match="No space left"):
        database.prepare()
    database.prepare()
    return database.run("SELECT count() AS events FROM events")


@pytest.mark.mounts
def test_a_disk_that_fills_during_a_migration_or_a_start_costs_no_table(tmp_path):
    with small_disk(tmp_path / "disk", 32, inodes=2000) as disk:
        apart(define_on_a_full_disk, disk)
        assert apart(count, disk) == apart(open_on_a_full_disk, disk) == [{"events": 1}]


def query_and_list_the_working_directory(settings):
    return open_database(settings).run("SELECT 1 AS one"), [each.name for each in Path().iterdir()]


def test_another_programs_config_in_the_working_directory_is_not_read(tmp_path, monkeypatch):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "config.xml").write_text("not for ClickHouse")
    monkeypatch.chdir(elsewhere)
    assert apart(query_and_list_the_working_directory, tmp_path) == ([{"one": 1}], ["config.xml"])
