"""Makes sure that a data directory has a journal: creates it, or replaces a lost one."""

import logging
import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tracio.base.clock import now_ms
from tracio.base.errors import OperatorError
from tracio.base.files import locked
from tracio.base.formats import Format
from tracio.stores.journal import index
from tracio.stores.journal.entries import erasure
from tracio.stores.journal.rows import FILE, SCHEMA, SQL, connect, format_of, is_damage, state_of

log = logging.getLogger(__name__)

SET_ASIDE = f"{FILE}.damaged"  # only the latest is kept; no backup takes it
LOCK = "erased.lock"
WAIT_S = 10.0


def prepare(directory: Path, damage: tuple[int | None, Exception] | None = None) -> None:
    """`damage` was met in the file with that inode. Of several processes that meet it, the first replaces the file."""
    with locked(directory / LOCK):
        if not damage and not (directory / FILE).exists() and not is_used(directory):
            with new_file(directory, is_rebuilding=False):
                return
        try:
            with connect(directory, WAIT_S) as db:
                if format_of(db, directory) < Format.ERASURE_LOG.version:
                    raise OperatorError(f"{directory / FILE} has an earlier format; start the server to upgrade it")
                if damage and damage[0] == inode_of(directory):
                    raise damage[1]
                state_of(db)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            if not is_damage(error):
                raise
            replace(directory, error)


def inode_of(directory: Path) -> int | None:
    try:
        return (directory / FILE).stat().st_ino
    except FileNotFoundError:
        return None


def is_used(directory: Path) -> bool:
    return any((directory / name).exists() for name in (index.FILE, "spool"))


def replace(directory: Path, cause: Exception) -> None:
    salvaged = index.Index(directory).salvage()
    with new_file(directory, is_rebuilding=True) as db:
        db.execute(SQL["keep_salvaged"], (erasure(0, "", now_ms()).kept_until, salvaged.tobytes()))
        if (directory / FILE).exists():
            (directory / SET_ASIDE).unlink(missing_ok=True)
            os.link(directory / FILE, directory / SET_ASIDE)
        (directory / f"{FILE}-journal").unlink(missing_ok=True)  # SQLite would roll it back into the new file
    log.error(
        f"{FILE} is damaged or missing, and will be rebuilt from Redis; whatever Redis and the other hosts lack is "
        "lost, so repeat recent erasures if Redis was emptied or down",
        extra={"reason": str(cause), "set_aside_as": SET_ASIDE, "ids_kept_from_the_index": len(salvaged)},
    )


@contextmanager
def new_file(directory: Path, *, is_rebuilding: bool) -> Iterator[sqlite3.Connection]:
    """It takes the journal's name only when it is whole, so an empty file there always means damage."""
    draft = directory / f".{FILE}.new"
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(draft, isolation_level=None)) as db:
            db.executescript(f"PRAGMA journal_mode = OFF; {SQL['widen_cache']}; BEGIN; {SCHEMA}")
            db.execute(SQL["found"], (secrets.randbits(63), now_ms(), is_rebuilding))
            yield db
            db.commit()
        draft.replace(directory / FILE)
    finally:
        draft.unlink(missing_ok=True)
