"""Only ClickHouse records pairs and what has undone them, so a restore copies those rows. Redis then follows them."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from tracio.base.errors import OperatorError
from tracio.base.sql import template
from tracio.control.settings import Settings
from tracio.stores.clickhouse.opening import open_database
from tracio.stores.clickhouse.schema.catalog import DatabaseError
from tracio.stores.redis.server import die_with_parent
from tracio.upkeep.snapshot import link_tree

TABLES = ("event_links", "event_updates", "pairs")
_DEFINITIONS = "clickhouse/metadata/tracio"
T = TypeVar("T")


def carry_pair_changes(used: Path, restored: Path, work: Path) -> bool:
    """From one data directory's embedded store to another's. Returns whether it found them all."""
    try:
        is_whole = _in_own_process(_save, used, work) and _identity(used) == _identity(restored)
    except (DatabaseError, OperatorError, BrokenExecutor):
        is_whole = False
    try:
        _in_own_process(_add, restored, work)
    except (DatabaseError, BrokenExecutor) as error:
        raise OperatorError(f"cannot use the backup's events, so nothing was changed: {error}") from None
    return is_whole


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
        for table in (each for each in TABLES if (work / _DEFINITIONS / f"{each}.sql").exists()):
            database.run(template(__package__, "save_pair_changes").render(table=table, file=str(work / "unfinished")))
            (work / "unfinished").rename(work / table)
        return not database.run(template(__package__, "broken_parts").render())


def _add(restored: Path, work: Path) -> None:
    settings = Settings(data_dir=str(restored))
    with closing(open_database(settings)) as database:
        for table in TABLES:
            if (work / table).exists() and (work / table).stat().st_size:
                database.query(template(__package__, "add_pair_changes"), table=table, file=str(work / table))


def _in_own_process(function: Callable[..., T], *arguments: object) -> T:
    """chdb opens one store in a process, and a damaged one may crash it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), die_with_parent) as pool:
        return pool.submit(function, *arguments).result()
