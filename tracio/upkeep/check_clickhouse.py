"""The doctor's checks of ClickHouse."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from tracio._core.events.row import COLUMNS
from tracio.base.directory_lock import running_server
from tracio.base.disk import Disk
from tracio.base.temp_folders import temp_folder
from tracio.control.settings import Settings
from tracio.events.losses import LOST_EVENTS, has_lost_events
from tracio.stores.clickhouse.database import Database
from tracio.stores.clickhouse.opening import open_database
from tracio.stores.clickhouse.schema.catalog import Catalog, DatabaseError, Unsupported
from tracio.stores.clickhouse.schema.tables import TABLES
from tracio.stores.clickhouse.schema.topology import ONE_SERVER
from tracio.stores.clickhouse.server import ServerDatabase
from tracio.upkeep.diagnosis import Diagnosis
from tracio.upkeep.snapshot import link_tree


def check_clickhouse(settings: Settings) -> Iterator[Diagnosis]:
    return _server(settings) if settings.clickhouse else _embedded(settings)


def _server(settings: Settings) -> Iterator[Diagnosis]:
    try:
        database = ServerDatabase(settings.clickhouse, settings.clickhouse_cluster)
        with closing(database), closing(database.outside()) as outside:
            yield from _schema(database)
            if not settings.clickhouse_cluster:
                yield from _unused_cluster(database, outside)
    except Unsupported as error:
        yield Diagnosis("error", "clickhouse", error.fault, error.remedy)
    except DatabaseError as error:
        yield Diagnosis(
            "error", "clickhouse", str(error), "start it, and check the URL, the password and the user's rights"
        )


def _unused_cluster(database: ServerDatabase, outside: ServerDatabase) -> Iterator[Diagnosis]:
    if not database.exists() or database.find_topology(Catalog(database)) != ONE_SERVER:
        return
    with suppress(DatabaseError):  # it is in several
        if database.topology_to_make(outside) == ONE_SERVER:
            return
    text = "the server is part of a cluster, but tracio's tables are on it alone"
    yield Diagnosis(
        "warning", "clickhouse", text, "move them as docs/clickhouse.md says, or set clickhouse_cluster to off"
    )


def _schema(database: Database) -> Iterator[Diagnosis]:
    if pending := database.plan():
        text = f"the server will run {len(pending)} statements as it starts; `tracio migrate --dry-run` prints them"
        yield Diagnosis("ok", "clickhouse", text)
    elif missing := dict(COLUMNS).keys() - Catalog(database).columns("events").keys():
        text = f"the table `events` lacks the columns {', '.join(sorted(missing))}"
        yield Diagnosis("error", "clickhouse", text, "give tracio a database of its own")


def _embedded(settings: Settings) -> Iterator[Diagnosis]:
    store = settings.directory / "clickhouse"
    remedy = f"stop the server, and restore a backup, or move {store} away to start without the stored events"
    if has_lost_events(settings):
        yield Diagnosis(
            "error", "clickhouse", LOST_EVENTS, "restore a backup, or start the server to go on without them"
        )
    elif not store.exists():
        yield Diagnosis("ok", "clickhouse", "embedded; the first start will create it")
    elif damaged := [path for path in store.glob("metadata/*/*.sql") if not _is_definition(path)]:
        yield Diagnosis("error", "clickhouse", f"{damaged[0]} is damaged", remedy)
    elif running_server(settings.directory):
        yield Diagnosis("ok", "clickhouse", "embedded; the running server holds it, so stop that to check its tables")
    elif Disk(settings.directory).is_full:
        yield Diagnosis("warning", "clickhouse", "there is no room to check its tables", "free some space")
    else:
        try:
            yield from _copy_of(store, settings, remedy)
        except DatabaseError as error:
            yield Diagnosis("error", "clickhouse", f"the embedded store is damaged: {error}", remedy)
    for part in _broken_parts(store):
        text = f"ClickHouse found {part} damaged and set it aside, so its events are missing"
        yield Diagnosis("warning", "clickhouse", text, "restore a backup to get them back, or delete that folder")


def _copy_of(store: Path, settings: Settings, remedy: str) -> Iterator[Diagnosis]:
    """Checks a copy, since opening the store itself would change it."""
    with temp_folder(settings.directory, "doctor") as folder:
        link_tree(store, folder / store.name)
        with closing(open_database(replace(settings, data_dir=str(folder)))) as database:
            yield from _schema(database)
            engines = Catalog(database).engines
            for table in (table.name for table in TABLES if table.name in engines):
                if database.run(f"CHECK TABLE {table}", {"check_query_single_value_result": 1}) != [{"result": 1}]:
                    yield Diagnosis("error", "clickhouse", f"the table `{table}` has damaged files", remedy)
        if len(_broken_parts(folder / store.name)) > len(_broken_parts(store)):
            yield Diagnosis("error", "clickhouse", "some events are in damaged files, which a start sets aside", remedy)


def _is_definition(path: Path) -> bool:
    text = path.read_bytes()
    return text.startswith(b"ATTACH ") and b"\0" not in text


def _broken_parts(store: Path) -> list[Path]:
    return list(store.glob("store/*/*/detached/broken*"))
