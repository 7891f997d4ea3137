"""Pairs that were undone, by a backend or a split. Only ClickHouse records that, so a restore must copy those rows."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import msgspec

from tracio.base.errors import OperatorError
from tracio.base.sql import template
from tracio.control.settings import Settings
from tracio.stores.clickhouse.opening import open_database
from tracio.stores.clickhouse.schema.catalog import DatabaseError
from tracio.stores.redis.server import die_with_parent
from tracio.upkeep.snapshot import link_tree

TABLES = ("event_links", "event_updates")
_DEFINITIONS = "clickhouse/metadata/tracio"
T = TypeVar("T")


class UndonePair(msgspec.Struct):
    site_id: int
    visitor_id: str
    linked_id: str


def carry_pair_changes(used: Path, restored: Path, work: Path, since_ms: int) -> tuple[list[UndonePair], bool]:
    """From one data directory's embedded store to another's. Returns those since that time, and whether that is all."""
    try:
        is_whole = _in_own_process(_save, used, work) and _identity(used) == _identity(restored)
    except (DatabaseError, OperatorError, BrokenExecutor):
        is_whole = False
    try:
        return _in_own_process(_add, restored, work, since_ms), is_whole
    except (DatabaseError, BrokenExecutor) as error:
        raise OperatorError(f"cannot use the backup's events, so nothing was changed: {error}") from None


def undone_pairs(settings: Settings, since_ms: int) -> list[UndonePair]:
    with closing(open_database(settings)) as database:
        rows = database.query(template(__package__, "undone_pairs"), since_ms=since_ms)
    return msgspec.convert(rows, list[UndonePair])


def _identity(directory: Path) -> list[bytes]:
    """The line with the table's UUID. A store that was made anew has another, and lacks the rows until then."""
    return [path.read_bytes().partition(b"\n")[0] for path in directory.glob(f"{_DEFINITIONS}/event_links.sql")]


def _save(used: Path, work: Path) -> bool:
    """From a copy without the other tables, since one damaged table keeps the whole store shut."""
    link_tree(used / "clickhouse", work / "clickhouse")
    for definition in work.glob(f"{_DEFINITIONS}/*.sql"):
        if definition.stem not in TABLES:
            definition.unlink()
    with closing(open_database(Settings(data_dir=str(work)))) as database:
        for table in TABLES:
            database.run(template(__package__, "save_pair_changes").render(table=table, file=str(work / "unfinished")))
            (work / "unfinished").rename(work / table)
        return not database.run(template(__package__, "broken_parts").render())


def _add(restored: Path, work: Path, since_ms: int) -> list[UndonePair]:
    settings = Settings(data_dir=str(restored))
    with closing(open_database(settings)) as database:
        for table in TABLES:
            if (work / table).exists() and (work / table).stat().st_size:
                database.query(template(__package__, "add_pair_changes"), table=table, file=str(work / table))
    return undone_pairs(settings, since_ms)


def _in_own_process(function: Callable[..., T], *arguments: object) -> T:
    """chdb opens one store in a process, and a damaged one may crash it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), die_with_parent) as pool:
        return pool.submit(function, *arguments).result()
